"""Coverage by sys.monitoring: every line reports once, so stock runs at full speed."""

import sys
from types import CodeType

monitoring = getattr(sys, "monitoring")
lines = set()


def note(code: CodeType, line: int) -> object:
    if code.co_filename == __file__:
        lines.add(line)
    return monitoring.DISABLE


def leaf(i: int) -> int:
    return i * 3 % 7


def main(n: int) -> int:
    total = 0
    for i in range(n):
        total += leaf(i)
    return total


monitoring.use_tool_id(monitoring.COVERAGE_ID, "coverage")
monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, note)
monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
print(main(15_000_000), sorted(lines))
