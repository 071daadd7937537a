# From 3.15, a loop keeps a sequence and an index in place of an iterator, and a generator
# expression gets its iterator in its own frame.
import collections
import gc
import sys
import traceback

log = []
Pair = collections.namedtuple("Pair", "a b")


class Noisy:
    def __del__(self):
        log.append("freed")


class Backwards(list):
    def __iter__(self):
        return reversed(self)


class Broken:
    def __iter__(self):
        return 5


def walk(items):
    seen = []
    for item in items:
        seen.append(item)
    return seen


def changing(items):
    seen = []
    for item in items:
        seen.append(item)
        items.append(0) if len(seen) == 1 else items.pop()
    return seen


def delegating(items):
    log.append((yield from items))


def sending(items):
    generator = delegating(items)
    return next(generator), generator.send(1)


def throwing(items):
    generator = delegating(items)
    return next(generator), generator.gi_yieldfrom is items, generator.throw(StopIteration(7))


def unstarted(items):
    before = sys.getrefcount(items)
    generator = (item for item in items)
    return sys.getrefcount(items) - before, [type(each) for each in gc.get_referents(generator)]


def dying(items):
    for _ in [Noisy(), items]:
        log.append("turn")
    else:
        log.append("else")
    return log[-4:]


def attempt(function, items):
    try:
        return function(items)
    except Exception as error:
        return repr(error), [each.name for each in traceback.extract_tb(error.__traceback__)]


MAKERS = [lambda: [1, 2, 3], lambda: (1, 2), lambda: "ab", lambda: "é€", lambda: b"ab", list,
          lambda: bytearray(b"a"), lambda: range(2), lambda: {1: 2}, lambda: iter([4]),
          lambda: Pair(1, 2), lambda: Backwards([1, 2]), Broken, lambda: None]
for function in (walk, changing, lambda items: list(delegating(items)), sending, throwing,
                 lambda items: [item for item in (each for each in items)],
                 lambda items: sorted(set(each for each in items)), unstarted, dying):
    for make in MAKERS:
        for _ in range(600):
            log.clear()
            result = attempt(function, make())
        print(result, log)
