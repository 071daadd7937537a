# What dictionaries, functions and finished generators hold dies when they do, in CPython's order.
import gc
import weakref

log = []


class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): log.append(self.name)


def through_dict(n):
    table = {"a": Noisy("a"), Noisy("key"): Noisy("value"), "b": n, "b": Noisy("b")}
    del table["a"]
    table["c"] = Noisy("c")


def through_names(n):
    table = {"x": Noisy("x"), "y": n, "x": Noisy("x again")}
    return list(table)


def through_closure(n):
    held = Noisy("cell")
    def inner(default=Noisy("default"), *, named=Noisy("named")):
        return held, n
    inner.extra = Noisy("attribute")
    return weakref.ref(inner, lambda _: log.append("callback")) if n % 2 else inner.__module__


def produce(argument):
    local = Noisy("local")
    yield 1
    try:
        raise KeyError
    except KeyError:
        return local.name


def through_generator(n):
    generator = produce(Noisy("argument"))
    total = sum(generator) if n % 2 else len([x for x in generator])
    log.append(generator.gi_frame)
    return total, generator.__qualname__, gc.is_tracked(generator)


def forward(*arguments, **named):
    return change(*arguments, **named), named


def change(first, **named):
    named["first"] = first
    return named


for function in (through_dict, through_names, through_closure, through_generator):
    orders = set()
    for n in range(20000):
        kind = type(function(n)).__name__
        orders.add((kind, *log))
        log.clear()
    print(sorted(orders, key=repr))
print({repr(forward(1, second=2)) for _ in range(20000)})
