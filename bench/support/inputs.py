"""Real input for the drivers of Python libraries: files of the installed packages."""

import json
import os
import sys
import zlib
from pathlib import Path

PACKAGES = Path(os.environ["BENCH_PACKAGES"])
ISO_CODES = Path("/usr/share/iso-codes/json")


def rounds(default: int) -> range:
    return range(int(sys.argv[1]) if sys.argv[1:] else default)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def readmes(markup: str, *packages: str) -> list[str]:
    """The long descriptions of these packages, which must be in this markup."""
    texts = [read(next(PACKAGES.glob(f"{name}-*-info/METADATA"))) for name in packages]
    assert all(f"text/{markup}" in text for text in texts)
    return [text.partition("\n\n")[2] for text in texts]


def sources(pattern: str) -> list[str]:
    return [read(path) for path in sorted(PACKAGES.glob(pattern))]


def iso_list(name: str) -> list[dict[str, str]]:
    entries: list[dict[str, str]] = json.loads(read(ISO_CODES / f"iso_{name}.json"))[name]
    return entries


def countries() -> list[dict[str, object]]:
    return [{"code": each["alpha_2"], "name": each["name"], "number": int(each["numeric"])}
            for each in iso_list("3166-1")]


def regions() -> list[tuple[str, str]]:
    """Each one's country and name."""
    return [(each["code"][:2], each["name"]) for each in iso_list("3166-2")]


def report(text: object) -> None:
    print(zlib.crc32(str(text).encode()))
