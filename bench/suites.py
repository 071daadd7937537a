"""Finds the programs of a benchmark suite."""

import re
from argparse import ArgumentTypeError
from dataclasses import dataclass
from pathlib import Path

from tools.languages import PYTHON, Language
from tools.sandbox import ROOT

OWN_SUITE = ROOT / "bench" / "programs"
CENSUS = ROOT / "bench" / "census"
REAL = ROOT / "bench" / "real"
CLIFFS = ROOT / "bench" / "cliffs"
# The programs that a headline figure is the mean of, by their kinds.
FAMILIES = {
    "numeric": "numeric", "tuned": "real programs", "aside": "real programs, set aside",
    "cliffs": "cliffs", "per_request": "cliffs",
}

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

# A second word is the program's argument.
PYPERFORMANCE = (
    "argparse subparsers", "async_generators", "async_tree none", "barnes_hut", "btree", "chaos",
    "comprehensions", "coroutines", "crypto_pyaes", "deepcopy", "deltablue", "django_template",
    "dulwich_log", "fannkuch", "float", "generators", "genshi", "go", "hexiom", "html5lib",
    "json_dumps", "logging", "meteor_contest", "nbody", "nqueens", "pathlib", "pprint", "pyflate",
    "raytrace", "regex_compile", "richards", "richards_super", "scimark", "spectral_norm",
    "sqlalchemy_declarative", "sqlglot_v2 optimize", "sqlglot_v2 parse", "sympy",
    "typing_runtime_protocols", "xml_etree", "yaml",
)


@dataclass(frozen=True)
class Slicing:
    """How a suite's programs divide their work, so that its last part can be timed alone."""
    suite: str
    count: int
    # A large program has hundreds of functions that get hot only after seconds.
    settled_count: int
    # What a slice should take stock.
    seconds: float
    # Whether the time of the whole process means anything.
    is_whole_program: bool


CENSUS_SLICING = Slicing("census", 10, 10, 0.02, is_whole_program=False)
PYPERFORMANCE_SLICING = Slicing("pyperformance", 4, 16, 0.375, is_whole_program=True)


@dataclass(frozen=True)
class Program:
    language: Language
    name: str
    kind: str
    folder: Path
    arguments: tuple[str, ...]
    # A pattern for the parts of the output that change from run to run.
    unstable_output: str | None = None
    slicing: Slicing | None = None
    # The folders with the Python packages, and the Lua projects, that it uses.
    packages: Path | None = None
    checkouts: Path | None = None

    @property
    def is_hosted(self) -> bool:
        """Whether a host runs it again and again, each time in a new state."""
        return self.kind == "per_request"

    @property
    def family(self) -> str:
        if self.slicing:
            return self.slicing.suite
        if self.name in ARE_WE_FAST_YET:
            return "Are-We-Fast-Yet"
        return FAMILIES.get(self.kind, "applications")


def folder(name: str) -> Path:
    """For a flag that names one."""
    if not Path(name).is_dir():
        raise ArgumentTypeError(f"{name} is not a folder")
    return Path(name).resolve()


def _census() -> list[Program]:
    return [
        Program(PYTHON, name, file.stem, ROOT, ("-m", "bench.support.census_loop", file.stem, name),
                slicing=CENSUS_SLICING)
        for file in sorted(CENSUS.glob("[!_]*.py"))
        for name in re.findall(r"^def ([a-z]\w*)\(n: int\)", file.read_text(), re.M)
    ]


def _pyperformance(benchmarks: Path) -> list[Program]:
    return [
        Program(PYTHON, "_".join(words), "pyperformance", home, ("run_benchmark.py", *words[1:]),
                slicing=PYPERFORMANCE_SLICING)
        for words in map(str.split, PYPERFORMANCE)
        if (home := benchmarks / f"bm_{words[0]}").is_dir()
    ]


def find_programs(suite: Path, language: Language) -> list[Program]:
    """The programs of the census, of pyperformance or of Are-We-Fast-Yet, or else each program in
    the folder and its direct subfolders, whose names are the kinds. A name that starts with `_` is
    no program."""
    if suite == CENSUS:
        return _census() if language == PYTHON else []
    if (benchmarks := suite / "pyperformance" / "data-files" / "benchmarks").is_dir():
        return _pyperformance(benchmarks) if language == PYTHON else []
    suffix = language.suffix
    harness = f"harness{suffix}"
    for home in (suite, suite / "benchmarks" / language.name.title()):
        if (home / harness).exists():
            return [
                Program(language, name, kind, home, (harness, name, str(outer), str(inner)),
                        r"\d+us")
                for name, (kind, outer, inner) in ARE_WE_FAST_YET.items()
                if (home / f"{name.lower()}{suffix}").exists()
            ]
    return [
        Program(language, file.stem, file.parent.name, file.parent, (f"./{file.name}",))
        for pattern in (f"[!_]*{suffix}", f"*/[!_]*{suffix}")
        for file in sorted(suite.glob(pattern))
    ]
