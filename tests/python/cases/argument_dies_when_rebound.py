# An argument that only its parameter holds dies when the parameter gets another value.
class Writer:
    def __init__(self, sink): self.sink = sink; self.pending = []
    def __del__(self): self.sink.extend(self.pending)
def finish(w, sink):
    w.pending.append(1)
    w = sink
    total = 0
    for i in range(30): total += i * i
    return len(w)
def job():
    sink = []
    return finish(Writer(sink), sink)
print(sorted({job() for _ in range(20_000)}))
Writer.finish = finish
def job_by_method():
    sink = []
    return Writer(sink).finish(sink)
print(sorted({job_by_method() for _ in range(20_000)}))
