# One long call of a builtin, whose generator or key gets hot within it, and then does something odd.
import sys

LONG = 9000


def attempt(label, function):
    try:
        result = function()
    except Exception as error:
        result = repr(error)
    print(label, result)


def fresh(source, **names):
    attempt(source, lambda: eval(source, {"LONG": LONG, "sys": sys, **names}))


def ending(last, step="n"):
    return f"({step} if n < LONG else {last} for n in range(LONG + 3))"


for start in "0", "-7", "True", "0.5", "-0.0", "2 ** 63 - 9", "-2 ** 63", "2 ** 70", "1j", "''", "[]":
    fresh(f"sum({ending('0.1')}, {start})")
# After an overflow, floats are added with no compensation.
for last in "0.1", "1e100", "True", "-2 ** 80", "None", "1j", "1 // 0":
    fresh(f"sum({ending(last, 'n << 50')})")
    fresh(f"sum({ending(last, '(-1) ** n << 63')})")
fresh(f"sum({ending('1j', '0.1')}, start=2)")

for builtin in "min", "max":
    for rest in "default=None", "key=None", "key=abs", "key=lambda x: -x, default=1", "odd=1", "1, default=1":
        fresh(f"{builtin}({ending('-0.5')}, {rest})")
        fresh(f"{builtin}((n for n in range(LONG) if n < 0), {rest})")
    fresh(f"{builtin}(range(LONG), key=lambda x: 1 / (LONG - 1 - x))")
    fresh(f"{builtin}(5, key=lambda x: x)")

for last in "0", "[]", "'a'":
    fresh(f"sorted(frozenset({ending(last, 'n % 5')}), key=repr)")
    fresh(f"sorted({ending(last)}, reverse=True)[:2]")
    fresh(f"len(b'-'.join({ending(last, 'b"x"')}))")
    fresh(f"all({ending(last, '1')}), (lambda f: f({ending(last, '0')}))(any)")
fresh(f"sorted({ending('0')}, 1)")
fresh(f"sorted({ending('0')}, odd=1)")


def extended(start, source):
    items = list(range(start))
    try:
        items.extend(eval(source, {"items": items, "LONG": LONG}))
    except ZeroDivisionError:
        print("raised")
    return len(items), items[-2:], sys.getsizeof(items)


for start in 0, 1, 100:
    for source in (
            "(n for n in ())", "(n for n in range(3))", ending("1 // 0"), ending("len(items)"),
            ending("items.clear()"), "(n + 1 for n in items if n < LONG and n >= len(items) - 1)",
            "map(lambda n: n + 1, filter(lambda n: n < LONG and n == len(items) - 1, items))",
            "filter(lambda n: len(items) < LONG, items)"):
        attempt(source, lambda: extended(start, source))


class Noisy(int):
    def __del__(self): print("freed", int(self))


class Items(list):
    pass


def sort(kind, odd, rest):
    items = kind((n * 7919) % LONG for n in range(LONG))
    names = {"items": items, "Noisy": Noisy, "sys": sys}
    try:
        eval(f"items.sort({rest.format(f'key=lambda n: n % 100 if n != {items[-5]} else {odd}')})", names)
    finally:
        print(len(items), items[:3], items[-3:], sys.getsizeof(items))


for odd in ("-1", "len(items) - 1", "1 // 0", "None", "items.append(Noisy(4)) or 0", "items.clear() or 0",
            "items.sort() or 0", "items.extend(m for m in range(9)) or 0", "Noisy(7)", "sys.getrefcount(n)"):
    for kind, rest in (list, "{}"), (Items, "reverse=True, {}"):
        attempt(odd, lambda: sort(kind, odd, rest))
for rest in "{}, reverse=1", "{}, odd=1", "1, {}":
    attempt(rest, lambda: sort(list, "0", rest))
