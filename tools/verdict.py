"""Says what is wrong with a run, judged against the stock interpreter's."""

import difflib
import itertools
import signal

from tools.languages import LANGUAGES
from tools.sandbox import Result

MAX_DIFF_LINES = 30


def describe_status(status: int | None) -> str:
    if status is None:
        return "timed out"
    return f"exit code {status}" if status >= 0 else f"killed by {signal.Signals(-status).name}"


def difference(stock: Result, other: Result) -> str | None:
    """How a run differs from stock's, its own name aside. The first line names the kind."""
    parts = []
    if other.status != stock.status or stock.status is None:
        parts.append(f"{describe_status(other.status)} (stock: {describe_status(stock.status)})")
    for stream, expected, actual in (
        ("stdout", stock.stdout, other.stdout),
        ("stderr", stock.stderr, other.stderr),
    ):
        for language in LANGUAGES.values():
            actual = actual.replace(language.client, language.stock)
        if actual != expected:
            lines = difflib.unified_diff(
                expected.split("\n"), actual.split("\n"), "stock", "actual", n=1, lineterm="")
            parts += [f"{stream} differs", *itertools.islice(lines, MAX_DIFF_LINES)]
    return "\n".join(parts) or None


def memory_fault(stock: Result, other: Result) -> str | None:
    """Whether a measured run took more than stock's memory + 10% + 8 MB."""
    assert stock.peak_mib is not None and other.peak_mib is not None
    if other.peak_mib > stock.peak_mib * 1.1 + 8:
        return f"too much memory\n{other.peak_mib:.1f} MiB (stock: {stock.peak_mib:.1f})"
    return None


def compile_fault(result: Result) -> str | None:
    if not result.stats:
        return "no statistics were written"
    if result.stats["compile_failures"] > 0:
        return f"a compile failed\n{result.stats}"
    return None


def jit_fault(result: Result) -> str | None:
    """Why a run of a client does not show a working compiler, whatever it printed."""
    if fault := compile_fault(result):
        return fault
    if result.stats["regions_installed"] == 0 or result.stats["native_entries"] == 0:
        return f"no native code ran\n{result.stats}"
    return None
