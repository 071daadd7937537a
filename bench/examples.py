"""Times the tutorial's VMs with and without the JIT, built as the tutorial says."""

import argparse
import statistics
import subprocess
from pathlib import Path

from tools.sandbox import BIN, Sandbox


def build(prefix: Path, name: str) -> Path:
    folder = prefix / name
    for arguments in (
        ["-S", f"{prefix}/share/tierup/examples/{name}", "-B", str(folder),
         "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", str(folder)],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return folder / name


def measure(vm: Path, program: Path) -> list[float]:
    """The seconds of the interpreter, of a run that starts the daemon, and of the next run."""
    with Sandbox() as sandbox:
        jit = Path(f"{vm}-jit")
        results = [sandbox.run([command, program]) for command in (vm, jit, jit)]
    if any((result.status, result.stdout) != (0, results[0].stdout) for result in results):
        raise SystemExit(f"{program.name} failed or differs: {results}")
    return [result.seconds for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-examples", description=__doc__)
    parser.add_argument("--vm", choices=["stackvm", "classvm"], help="only this one")
    parser.add_argument("--runs", type=int, default=5, help="each time is the median of so many")
    options = parser.parse_args()
    with Sandbox() as installation:
        prefix = installation.folder
        for component in ("sdk", "daemon"):
            subprocess.run(
                ["cmake", "--install", BIN.parent, "--prefix", prefix, "--component", component],
                check=True, stdout=subprocess.DEVNULL)
        for name in [options.vm] if options.vm else ["stackvm", "classvm"]:
            vm = build(prefix, name)
            print(f"\n| Program | `{name}` | `{name}-jit`, cold | Warm |\n|---|--:|--:|--:|")
            for program in sorted(prefix.glob(f"share/tierup/examples/{name}/programs/*")):
                runs = [measure(vm, program) for _ in range(max(options.runs, 1))]
                plain, *jit = (statistics.median(column) for column in zip(*runs))
                cells = " | ".join(f"{seconds:.2f} s ({plain / seconds:.1f}×)" for seconds in jit)
                print(f"| `{program.name}` | {plain:.2f} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
