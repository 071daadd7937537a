# The instruction after the call that attaches a tracer starts a line, and that line is reported.
import sys

events = []


def trace(frame, event, _):
    events.append((event, frame.f_lineno))
    return trace


def attach(is_due):
    if is_due:
        sys._getframe(1).f_trace = trace
        sys.settrace(trace)
    return is_due


def run(count):
    for n in range(count):
        pair = (attach(n == count - 1),
                n)
    sys.settrace(None)
    return pair


print(run(60000), events)
