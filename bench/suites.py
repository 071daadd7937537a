"""Finds the programs of a benchmark suite."""

from dataclasses import dataclass
from pathlib import Path

from tools.languages import Language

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
    language: Language
    name: str
    kind: str
    folder: Path
    arguments: tuple[str, ...]
    # A pattern for the parts of the output that change from run to run.
    unstable_output: str | None = None

    @property
    def family(self) -> str:
        """The programs that a headline figure is the mean of."""
        if self.name in ARE_WE_FAST_YET:
            return "Are-We-Fast-Yet"
        return "numeric" if self.kind == "numeric" else "applications"


def find_programs(suite: Path, language: Language) -> list[Program]:
    """Are-We-Fast-Yet's programs, or else each program in the folder and its direct subfolders,
    whose names are the kinds. A name that starts with `_` is no program."""
    suffix = language.suffix
    harness = f"harness{suffix}"
    for folder in (suite, suite / "benchmarks" / language.name.title()):
        if (folder / harness).exists():
            return [
                Program(language, name, kind, folder, (harness, name, str(outer), str(inner)),
                        r"\d+us")
                for name, (kind, outer, inner) in ARE_WE_FAST_YET.items()
                if (folder / f"{name.lower()}{suffix}").exists()
            ]
    return [
        Program(language, file.stem, file.parent.name, file.parent, (f"./{file.name}",))
        for pattern in (f"[!_]*{suffix}", f"*/[!_]*{suffix}")
        for file in sorted(suite.glob(pattern))
    ]
