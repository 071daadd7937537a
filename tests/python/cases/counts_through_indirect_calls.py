# CPython's own call paths hold the arguments in tuples and dictionaries, which a callee counts.
from functools import partial
from sys import getrefcount


def counts(a, b, c=None, d=None):
    return getrefcount(a), getrefcount(b), c and getrefcount(c), d and getrefcount(d)


class Callable:
    def __call__(self, a, b):
        return getrefcount(self), getrefcount(a), getrefcount(b)

    method = __call__


class Created:
    def __new__(cls, a, b):
        seen.add((getrefcount(a), getrefcount(b)))
        return object.__new__(cls)


class Initialised:
    def __init__(self, a, b):
        seen.add((getrefcount(self), getrefcount(a), getrefcount(b)))


CALLS = """
instance(a, b)
instance(a, b=b)
instance(*both)
instance(*first, **named)
method(*both)
method(*first, **named)
Created(a, b) and None
Created(a, b=b) and None
Initialised(a, b=b) and None
Initialised(*both) and None
Initialised(*[a, b]) and None
Initialised(object(), b=object()) and None
instance(object(), object())
Initialised(*first, **named) and None
with_first(b)
with_first(b=b)
with_second(a)
with_both()
with_none(a, b)
with_ends(b, c=spare)
"""
a, b, instance = object(), object(), Callable()
both, first, named, method = (a, b), (a,), {"b": b}, instance.method
with_first, with_second = partial(counts, a), partial(counts, b=b)
with_both, with_none = partial(counts, a, b=b), partial(counts)
with_ends, spare = partial(counts, a, d=object()), object()
for call in CALLS.strip().splitlines():
    seen = set()
    exec(f"def loop(a, b):\n for _ in range(3000): seen.add({call})\nloop(a, b)")
    print(call, sorted(seen - {None}))
