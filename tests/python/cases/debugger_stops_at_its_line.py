# A tracer that asks for a running frame's instructions gets the next one, as pdb.set_trace needs.
import sys


def attach(events):
    def trace(frame, event, _):
        events.append((event, frame.f_lineno))
        return trace
    frame = sys._getframe(1)
    frame.f_trace, frame.f_trace_opcodes = trace, True
    sys.settrace(trace)


def stop():
    events = []
    attach(events)
    sys.settrace(None)
    return events


print(stop())
print(sum(n % 7 for n in range(40000)))
print(stop())
