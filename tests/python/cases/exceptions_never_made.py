# A handler that does not name its exception runs without one, until something could look.
import sys
import traceback


def look():
    error = sys.exception()
    print(repr(error), repr(error and error.__context__), getattr(error, "name", None),
          [each.line for each in traceback.extract_tb(error and error.__traceback__)])


class Spy:
    def __iadd__(self, other): return look() or 0
    def __del__(self): look()


class Plain:
    def __repr__(self): return "plain"


class Noisy(ValueError):
    def __del__(self): print("dies with a traceback:", self.__traceback__ is not None)


def fail(error):
    raise error


KEPT = ValueError("kept")
ATTEMPTS = {
    "{0: 1}[i & 1]": "KeyError",
    "{0: 1}[i & 1 and (1, 2)]": "(IndexError, LookupError)",
    "[1][i & 1]": "IndexError",
    "(1,)[-1 - (i & 1)]": "Exception",
    "len('a'[i & 1])": "",
    "(Plain() if i & 1 else 1).real": "AttributeError",
    "int('x' if i & 1 else '1')": "ValueError",
    "i & 1 and fail(KEPT if i > 2990 else ValueError)": "ValueError",
    "i & 1 and fail(Noisy if i > 2995 else ValueError)": "ValueError",
    "i & 1 and fail(OSError if i > 2995 else ValueError)": "ValueError",
}
BODIES = {
    "misses += 1": "misses = Spy()",
    "held = None": "held = Spy()",
    "total += 1 // divisor": "divisor = 0",
    "continue": "pass",
}
for attempt, classes in ATTEMPTS.items():
    for body, change in BODIES.items():
        exec(f"""def run():
    total, misses, held, divisor = 0, 0, None, 1
    for i in range(3000):
        if i == 2900: {change}
        try: total += {attempt}
        except {classes}: {body}
    return total, misses""")
        try:
            try:
                raise RuntimeError("outer")
            except RuntimeError:
                print(attempt, body, run())  # noqa: F821
                look()
        except Exception as error:
            print(repr(error), repr(error.__context__), error.__context__.__traceback__.tb_lineno)
        print(len(traceback.extract_tb(KEPT.__traceback__)))


def lookup(table, key, default):
    try:
        return table[key]
    except KeyError:
        return default


def through_calls():
    table, total = {0: 1}, 0
    for i in range(30000):
        total += lookup(table if i != 29001 else {5: Spy()}, i & 1, 2)
        if i == 29500:
            globals()["KeyError"] = IndexError
    return total


try:
    through_calls()
except LookupError as error:
    print(repr(error))
