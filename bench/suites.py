"""Finds the programs of a benchmark suite."""

from dataclasses import dataclass
from pathlib import Path

OWN_SUITE = Path(__file__).resolve().parent / "programs"

# Kind, outer and inner iterations. Several programs check their result only at certain inner
# sizes, and Havlak has no size that is short.
ARE_WE_FAST_YET = {
    "CD": ("macro", 1, 100),
    "DeltaBlue": ("macro", 4, 3000),
    "Havlak": ("macro", 1, 1),
    "Json": ("macro", 1, 80),
    "Richards": ("macro", 1, 30),
    "Bounce": ("micro", 1, 1500),
    "List": ("micro", 1, 1500),
    "Mandelbrot": ("micro", 2, 750),
    "NBody": ("micro", 2, 250000),
    "Permute": ("micro", 1, 1000),
    "Queens": ("micro", 1, 1500),
    "Sieve": ("micro", 1, 3000),
    "Storage": ("micro", 1, 600),
    "Towers": ("micro", 1, 1000),
}


@dataclass(frozen=True)
class Program:
    name: str
    kind: str
    folder: Path
    arguments: tuple[str, ...]
    # A pattern for the parts of the output that change from run to run.
    unstable_output: str | None = None


def find_programs(suite: Path) -> list[Program]:
    """Are-We-Fast-Yet's programs, or else each .lua file in the folder and its direct subfolders,
    whose names are the kinds."""
    for folder in (suite, suite / "benchmarks" / "Lua"):
        if (folder / "harness.lua").exists():
            return [
                Program(name, kind, folder, ("harness.lua", name, str(outer), str(inner)), r"\d+us")
                for name, (kind, outer, inner) in ARE_WE_FAST_YET.items()
                if (folder / f"{name.lower()}.lua").exists()
            ]
    return [
        Program(file.stem, file.parent.name, file.parent, (f"./{file.name}",))
        for file in sorted(suite.glob("*.lua")) + sorted(suite.glob("*/*.lua"))
    ]
