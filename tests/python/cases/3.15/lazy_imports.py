# A lazy import is resolved when its name is read, however hot the code that reads it.
import sys
import types

lazy import colorsys
lazy from graphlib import TopologicalSorter


def placeholder():
    names = {}
    exec("lazy import keyword", names)
    return names["keyword"]


def report(title, results):
    print(title, sorted({type(each).__name__ for each in results}))


def first_read_comes_late(n):
    return [(colorsys, TopologicalSorter)[i & 1] if i > n - 3 else i for i in range(n)]


def variable_turns_lazy(n):
    global variable
    results = []
    for i in range(n):
        variable = i if i % 5000 < 4999 else placeholder()
        results.append(variable)
    return results


def read_by_interpreter(n):
    global shared
    results = []
    for i in range(n):
        shared = sys if i < n - 1 else placeholder()
        results.append(eval("shared") if i % 1000 == 999 else read_shared())
    return results


def read_shared():
    return shared


def attribute_turns_lazy(read, n):
    modules = [types.ModuleType("made"), holder]
    results = []
    for i in range(n):
        module = modules[i & 1]
        vars(module)["member"] = i if i < n - 2 else placeholder()
        results.append(read(module))
    return results


holder = types.ModuleType("holder")
print("colorsys" in sys.modules)
report("late", first_read_comes_late(20000))
print("colorsys" in sys.modules)
report("variable", variable_turns_lazy(20000))
report("shared", read_by_interpreter(20000))
for read in (lambda module: module.member, lambda module: getattr(module, "member"),
             lambda module: holder.member if module is holder else None):
    report("attribute", attribute_turns_lazy(read, 20000))

kinds = set()
for turn in range(20000):
    lazy import string
    lazy from string import digits
    kinds.add((type(globals()["string"]).__name__, type(globals()["digits"]).__name__))
    if turn % 3 == 0:
        kinds.add((string.__name__, digits))
print(sorted(kinds))


class Body:
    seen = set()
    for turn in range(20000):
        locals()["own"] = turn if turn % 5000 else placeholder()
        seen.add(type(own).__name__)


print(sorted(Body.seen))
