# Keywords through `**`, partials, caches and callable instances, in the calls that differ.
import collections
import functools
import sys


def attempt(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except TypeError as error:
        return repr(error)


def target(a, /, b=2, *, c=3, **rest): return a, b, c, rest, sys.getsizeof(rest)
def inner(*arguments, **keywords): return target(*arguments, **keywords)
def outer(first, *arguments, **keywords): return inner(first, *arguments, d=4, **keywords)
def spread(arguments, keywords): return target(*arguments, **keywords)
def changing(**keywords): return keywords.pop("x", None), keywords
def passing(keywords): return changing(**keywords), keywords
def display(key, other): return {"a": 1, "b c": key}, {key: 1, other: 2}
def call(function, value): return function(value, c=7)
def call_plainly(function, value): return function(value)


class Base:
    def __init__(self, name, **extra): self.name, self.extra = name, extra
    def __call__(self, value, c=0): return self.name, value, c
    def method(self, *values, **named): return values, named


class Child(Base):
    def __init__(self, *names, size=0, **extra):
        super().__init__(*names, **extra)
        self.size = size


class Picky:
    def __new__(cls, value): return Child(value) if value == 1 else super().__new__(cls if value else Fussy)


class Fussy(Picky):
    def __init__(self, value): print("initialised with", value)


Pair = collections.namedtuple("Pair", "left right", defaults=[0])
def build(arguments, keywords): return vars(Child(*arguments, **keywords))
def bound(arguments, keywords): return Base("x").method(*arguments, **keywords)
def pick(value): return type(Picky(value)).__name__
def pair(value): return Pair(value, right=[value]), Pair(value).left, hash(Pair(value)) == hash((value, 0))


@functools.lru_cache(maxsize=3)
def recent(*values): return list(values)
@functools.lru_cache(maxsize=None, typed=True)
def typed(value): return type(value)
def cached(a, b): return recent(a), recent(a, b), recent(*(b,)), typed(a)


PARTIAL, BASE = functools.partial(target, 1, z=5), Base("base")
for step in range(9000):
    outer(1, 2, c=step, e=5), spread((1,), {"b": 2, "x": 3}), passing({"x": 1, "y": 2}), display("a", "b")
    call(BASE, step), call_plainly(PARTIAL, step), build(("n",), {"size": 1, "z": 2}), bound((1,), {"a": 2})
    pick(2), pair(step), cached(1, "a")

print(outer(1, 2, c=3, e=5), attempt(outer, 1, 2, c=3, d=5), attempt(outer, 1, 2, b=3, e=5))
HOLED = {"gone": 0, "b": 2, "x": 3}
del HOLED["gone"]
for arguments, keywords in (
        ((1,), {"b": 2, "c": 3}), ((1,), {"x": 2, "b": 3}), ((1,), {"b": 2, "a": 3}), ((1,), HOLED),
        ((1,), {"b": 2, "".join("c"): 3}), ((1,), {"b": 2, "not" + str(sys.maxsize): 3}), ((1,), {"b": 2, 3: 4}),
        ([1], {"b": 2, "x": 3}), ((1, 2), {"b": 2, "x": 3}), ((), {"size": 1, "name": 2}),
        ((1,), collections.OrderedDict(b=2, x=3)), (("n",), {"size": 1, "self": 2})):
    print(*(attempt(function, arguments, keywords) for function in (spread, build, bound)))
print(passing({"x": 1, "y": 2}), display("a", "a"), display("a", 1), attempt(display, [], "a"))
for function in (
        functools.partial(target, 1, b=5), functools.partial(target, functools.Placeholder, 2, z=5),
        functools.partial(inner, 1, z=5), functools.partial(target, z=5), PARTIAL):
    print(attempt(call_plainly, function, 9))
PARTIAL.keywords["c"] = 8
print(call_plainly(PARTIAL, 9), call(BASE, 1))
Base.__call__ = lambda self, value, c: "replaced"
print(call(BASE, 1), pick(0), pick(1), pick(2), pair(3))
for a, b in (1, "a"), (1.0, "a"), (True, 2), (2, True), (1, "a"), ((1, 2), None), ([], 1):
    print(attempt(cached, a, b), recent.cache_info(), typed.cache_info())
