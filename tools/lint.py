"""Runs every formatter check and linter over the project's files, or over those named."""

import hashlib
import json
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import layers

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLANG_TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_files() -> list[Path]:
    listed = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = (ROOT / name for name in listed.split("\0"))
    # A folder of cases holds programs that misbehave on purpose.
    return [
        file for file in files
        if file.is_file() and not file.is_symlink() and "cases" not in file.relative_to(ROOT).parts
    ]


def is_shell_script(file: Path) -> bool:
    with file.open("rb") as stream:
        first_line = stream.readline().rstrip()
    return file.suffix == ".sh" or (first_line.startswith(b"#!") and first_line.endswith(b"sh"))


def check(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"{command[0]}: {len(files)} files", flush=True)
    names = [str(file.relative_to(ROOT)) for file in files]
    return subprocess.run(command + names, cwd=ROOT).returncode == 0


def check_layers(files: list[Path]) -> bool:
    findings = [
        finding for file in files for finding in layers.violations(ROOT, file.relative_to(ROOT))]
    for finding in findings:
        print(finding, flush=True)
    return not findings


def tidy_keys() -> dict[Path, str]:
    """For each compiled file, a hash of all that clang-tidy's verdict on it depends on."""
    common = output_of(CLANG_TIDY, "--version") + (ROOT / ".clang-tidy").read_text()
    hashes: dict[Path, "hashlib._Hash"] = defaultdict(lambda: hashlib.sha256(common.encode()))
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        hashes[Path(entry["file"])].update(entry["command"].encode())
    keys = {}
    # One paragraph for each object file: its name, its source, then all that the source includes.
    for paragraph in sorted(output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n")):
        names = (line.strip() for line in paragraph.splitlines() if line.startswith(" "))
        inputs = [Path(os.path.normpath(BUILD / name)) for name in names]
        if inputs and inputs[0] in hashes:
            for file in inputs:
                if file.is_relative_to(ROOT) and file.exists():
                    hashes[inputs[0]].update(file.read_bytes())
            keys[inputs[0]] = hashes[inputs[0]].hexdigest()
    return keys


def check_tidy(files: list[Path]) -> bool:
    """Runs clang-tidy in parallel, skipping each file that was clean with the same inputs."""
    if not files:
        return True
    keys = tidy_keys()
    stamps = BUILD / "tidy-clean"
    stamps.mkdir(exist_ok=True)
    changed = [file for file in files if file not in keys or not (stamps / keys[file]).exists()]
    print(f"{CLANG_TIDY}: {len(changed)} files, {len(files) - len(changed)} unchanged", flush=True)

    def check_one(file: Path) -> bool:
        result = subprocess.run(
            [CLANG_TIDY, "--quiet", "-p", BUILD, file],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        is_clean = result.returncode == 0
        findings = "" if is_clean else result.stdout
        print(f"  {file.relative_to(ROOT)}\n{findings}", end="", flush=True)
        if is_clean and file in keys:
            (stamps / keys[file]).touch()
        return is_clean

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(check_one, changed)))


def main() -> int:
    files = project_files()
    if wanted := [Path(name).resolve() for name in sys.argv[1:]]:
        for path in wanted:
            if not any(file.is_relative_to(path) for file in files):
                sys.exit(f"lint: {path} holds no file that is linted")
        files = [file for file in files if any(map(file.is_relative_to, wanted))]

    def ending_in(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix in suffixes]

    results = [
        check(["clang-format-22", "--dry-run", "--Werror"], ending_in(".c", ".cpp", ".h")),
        check_layers(ending_in(".c", ".cpp", ".h", ".def")),
        check(["shellcheck", "--external-sources"], list(filter(is_shell_script, files))),
        check(["flake8"], ending_in(".py")),
        check(["mypy", "--no-error-summary"],
              [file for file in ending_in(".py") if not file.is_relative_to(ROOT / "tests")]),
        check(["luacheck", "--quiet", "--no-color"], ending_in(".lua")),
        check_tidy(ending_in(".c", ".cpp")),
    ]
    print("lint: clean" if all(results) else "lint: FAILED")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
