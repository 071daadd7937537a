# A tracer gets its opcode events again, however warm the code has become between two visits.
import sys


def step(x): return x + 1


def visit():
    events = []
    def tracer(frame, event, _):
        frame.f_trace_opcodes = True
        events.append(event)
        return tracer
    sys.settrace(tracer)
    step(1)
    sys.settrace(None)
    return events.count("opcode")


for turns in [1, 2, 3, 5, 100] + [150] * 40 + [30000]:
    print(visit())
    list(map(step, range(turns)))
