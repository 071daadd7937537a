# A function that map, filter or key= calls may loop in one frame. Nothing may show that.
import sys
import traceback

events = []


class Item:
    def __init__(self, n): self.n = n
    def __del__(self): events.append(self.n)


def stop(): raise StopIteration
def caller(): return sys._getframe(1)


STRAYS = [
    "x.n", "x.n + 0.5", "2 ** 70", "None", "1 // 0", "stop()", "Item(-x.n)", "items.clear() or 1",
    "items.pop(0).n", "items.append(Item(99)) or 0", "sys.getrefcount(x)",
    "frames.append(caller()) or len(frames)", "sum(map(f, items[:2]))",
    "setattr(f, '__code__', (lambda x: 7).__code__) or 1",
    "items.__setitem__(x.n, Item(50)) or 0",
]
CONSUMERS = [
    "list(map(f, items))", "sum(map(f, tuple(items)))", "len(set(map(f, items)))",
    "max(map(f, items))", "all(map(f, items))", "any(map(lambda x: not f(x), items))",
    "list(filter(f, items))", "sum(1 for _ in tuple(filter(f, items)))", "any(filter(f, items))",
    "min(items, key=f)", "max(iter(items), key=f)", "sorted(items, key=f)",
    "sorted(items, key=f, reverse=True)", "[y for y in map(f, items)]",
    "[y for y in filter(lambda x: not f(x), items)]",
]


def shown(value):
    if isinstance(value, (list, tuple)):
        return [shown(each) for each in value]
    return ("item", value.n) if isinstance(value, Item) else value


for consumer in CONSUMERS:
    exec(f"""
def f(x): return x.n % 5 + 1 if x.n != odd else stray(x) if is_indirect else x.n - 9
def run(): return {consumer}
""")
    original = f.__code__
    odd, is_indirect, frames = -1, True, []
    for source in [None] * 60 + STRAYS:
        stray, odd = eval(f"lambda x: {source}"), -1 if source is None else 9
        f.__code__ = original
        items = [Item(n) for n in range(14)]
        try:
            result = shown(run())
        except Exception as error:
            result = repr(error), [each.name for each in traceback.extract_tb(error.__traceback__)]
        frames.clear()
        if source is not None:
            print(consumer, source, result, events)
        del items
        events.clear()

# Each call has a frame of its own, if anything keeps one.
seen = []
def keep(x): return seen.append(sys._getframe()) if x % 500 > 496 else x
def count(x): return sys.getrefcount(x)
def drive(numbers, things):
    return len(list(map(keep, numbers))), sum(map(count, things)), sorted(things, key=count)
for _ in range(40):
    result = drive(list(range(1000)), [[n] for n in range(20)])
print(result, len(set(map(id, seen))), [frame.f_locals["x"] for frame in seen[-6:]])


def extremes(numbers): return min(numbers, key=lambda x: -x), max(map(lambda x: x * 2, numbers))
for n in range(300):
    try:
        result = extremes([1, n, 2.5, float("nan"), -n][:(299 - n) % 6])
    except ValueError as error:
        result = error
    if n > 290:
        print(result)
