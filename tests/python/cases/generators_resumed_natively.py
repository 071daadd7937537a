# Generators that hot code resumes end, raise, get inspected and are re-entered as in CPython.
import sys
import traceback

log = []


class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): log.append(self.name)


def numbers(n, fails_at=-1):
    held = Noisy("held") if n > 6 else None
    total = 0.5
    for i in range(n):
        if i == fails_at:
            raise KeyError(i, total, held is None)
        total += i
        sent = yield i, total
        if sent:
            total = sent
    return total


def outer(n):
    result = yield from numbers(n)
    yield -1, result


def in_handler():
    try:
        raise ValueError("inside")
    except ValueError:
        while True:
            yield repr(sys.exception())


def selfish(box):
    while True:
        yield next(box[0]) if box else 0


def stops(n):
    yield 1
    if n > 19990:
        raise StopIteration(n)
    yield 2


def run():
    total, handler, box = 0, in_handler(), []
    me = selfish(box)
    for n in range(20000):
        late = n > 19990
        for i, value in outer(3):
            total += i + value
        g = numbers(7 if late else 2, n % 5 if late else -1)
        try:
            total += next(g)[1] + g.send(2 ** 70 if late else 1)[1]
            if late:
                print(g.gi_frame.f_lineno, g.gi_frame.f_locals["total"], g.gi_suspended)
                g.gi_frame.f_locals["total"] = 100
            total += next(g, (0, 0))[1] + next(g, (0, 0))[1]
            next(g)
        except (KeyError, StopIteration) as error:
            if late:
                print(repr(error), [each.lineno for each in traceback.extract_tb(
                    error.__traceback__)], g.gi_frame)
        del g
        seen = next(handler), sys.exception()
        if n == 19995:
            box.append(me)
        try:
            total += next(me)
            for each in stops(n):
                total += each
        except (ValueError, RuntimeError, StopIteration) as error:
            print(n, repr(error), seen, log)
    return total


print(run(), log)
