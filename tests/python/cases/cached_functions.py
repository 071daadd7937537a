# A miss of a cache calls its function directly, with the references and counts that CPython has.
import functools
import sys


def decorated(decorator):
    @decorator
    def paths(*place):
        counts.add(tuple(sys.getrefcount(each) for each in place if each is token))
        if place[:1] == (999,):
            raise KeyError(sys._getframe(1).f_code.co_name)
        if place[:1] == (998,):
            paths.cache_clear()
        if not place or not isinstance(place[0], int) or place[0] <= 0:
            return 1
        return paths(place[0] // 2, *place[1:]) + paths(place[0] // 3) if place[0] < 998 else 0
    return paths


def run(paths):
    total = 0
    for turn in range(6000):
        if turn % 50 == 0:
            seen.append(paths.cache_info())
            paths.cache_clear()
        packed = (turn % 90, token)
        total += paths(turn % 997) + paths(*packed) + sys.getrefcount(packed) + paths(token)
        total += paths() + paths(str(turn)) + paths(turn % 7 + 0.5, 1, 2, 3, 4, 5, 6, 7, 8)
        try:
            total += paths(998 + turn % 2) + paths([] if turn % 100 == 0 else 0)
        except (KeyError, TypeError) as error:
            errors.add(repr(error))
    return total


token = object()
for decorator in (functools.cache, functools.lru_cache(None, typed=True), functools.lru_cache(40),
                  functools.lru_cache(0)):
    counts, errors, seen = set(), set(), []
    print(run(decorated(decorator)), sorted(counts), sorted(errors), seen[-3:])
print(functools.cache(abs)(-3))
