# The program may use each id of sys.monitoring, the one that the client borrows too.
import sys

monitoring = sys.monitoring
events = monitoring.events


def step(x): return x + 1


def spin(turns):
    for _ in range(turns): step(1)


def look_at(tool):
    print(monitoring.get_tool(tool), monitoring.get_events(tool))
    try:
        monitoring.set_events(tool, events.PY_START)
    except ValueError as error:
        print(error)


def use(tool):
    seen = []
    print(monitoring.register_callback(
        tool, events.PY_START, lambda code, _: seen.append(code.co_name) or monitoring.DISABLE))
    spin(100)
    monitoring.use_tool_id(tool, "mine")
    print(monitoring.get_local_events(tool, step.__code__), monitoring.get_events(tool))
    print(monitoring.register_callback(tool, events.JUMP, lambda *_: seen.append("jump")))
    monitoring.set_events(tool, events.PY_START | events.JUMP)
    print(monitoring.get_tool(tool), monitoring.get_events(tool))
    spin(3)
    monitoring.free_tool_id(tool)
    return seen


def watch_itself():
    return {monitoring.get_local_events(5, watch_itself.__code__) for _ in range(20000)}


print(watch_itself())
for _ in range(3):
    for _ in range(20000): spin(5)
    look_at(5)
    print(use(5))
