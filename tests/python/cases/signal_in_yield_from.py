# A generator that is delegating never gets a signal: the innermost one must get it first.
import _thread, signal

class Trip:
    # Makes the signal pending. Unlike a call, a subscript is followed by no poll.
    __getitem__ = staticmethod(_thread.interrupt_main)

def ring(number, frame):
    rung_in.add(frame.f_code.co_name)

def inner(trip, number, n):
    for i in range(n):
        if i % 1000 == 500: yield trip[number]
        yield i

def outer(n):
    yield from inner(Trip(), int(signal.SIGUSR1), n)

rung_in = set()
signal.signal(signal.SIGUSR1, ring)
# Drained by C code, which does not poll either.
print(sum(filter(None, outer(50_000))), sorted(rung_in))
