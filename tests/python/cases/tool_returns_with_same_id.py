# What a tool disabled is forgotten once the code has run without it, natively too.
import sys

monitoring = sys.monitoring


def step(x): return x + 1


def spin(turns):
    for _ in range(turns): step(1)


def cover():
    seen = []
    monitoring.use_tool_id(1, "coverage")
    monitoring.register_callback(
        1, monitoring.events.PY_START, lambda code, _: seen.append(code.co_name) or monitoring.DISABLE)
    monitoring.set_events(1, monitoring.events.PY_START)
    step(1)
    monitoring.set_events(1, 0)
    monitoring.free_tool_id(1)
    return seen


for _ in range(20000): spin(5)
for _ in range(4):
    spin(1000)
    print(cover())
