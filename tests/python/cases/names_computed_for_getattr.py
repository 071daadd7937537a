# A visitor finds its methods by the names of classes, while those and the methods change.
import datetime
import sys


class Meta(type):
    pass


class Renamed(type):
    __name__ = type.__dict__["__qualname__"]


class Text(str):
    def __hash__(self): return hash("visit_Leaf")
    def __eq__(self, other): return True


class Leaf: pass
class Pair(metaclass=Meta): pass
class Odd(metaclass=Renamed): pass
class Unknown: pass


class Visitor:
    def __del__(self): freed.append(1)
    def visit_Leaf(self): return "leaf", sys.getrefcount(self)
    def visit_Pair(self): return "pair"
    @staticmethod
    def visit_Odd(): return "odd"
    @classmethod
    def visit_int(cls): return cls.__name__


def fallback(): return "none"
def name_of(node): return type(node).__name__
def visit(visitor, node): return getattr(visitor, "visit_" + name_of(node), fallback)()
def method_of(name): return getattr(Visitor(), name)
def when(days, **rest): return datetime.timedelta(days, hours=days, **rest), datetime.date(2000, day=days, month=2)


freed, visitor, nodes = [], Visitor(), [Leaf(), Pair(), Odd(), Unknown(), 5]
for change in (
        "pass", "Leaf.__name__ = 'Pair'", "Leaf.__name__ = Text('Leaf')", "Odd.__qualname__ = 'Leaf'",
        "Meta.__name__ = 'Leaf'", "visitor.visit_Pair = lambda: 'own'", "del visitor.visit_Pair",
        "vars(visitor)[''.join(['visit_', 'Unknown'])] = lambda: 'not interned'",
        "setattr(Visitor, 'visit_' + 'int'[:], lambda self: 'set')", "del Visitor.visit_Pair",
        "Visitor.visit_Pair = len", "Visitor.__getattr__ = lambda self, name: name.upper"):
    exec(change)
    for step in range(1500):
        try:
            seen = [visit(visitor, node) for node in nodes[:2 if step < 1400 else 5]]
        except TypeError as error:
            seen = error
        method = method_of("visit_Leaf"[:step + 10] if step < 1499 else Text("x"))
        before = len(freed)
        del method
    print(change, seen, len(freed) - before, type(name_of(nodes[0])).__name__)

for step in range(6000):
    try:
        result = when(step % 28 + 1 if step < 5998 else 30)
    except ValueError as error:
        result = error
    if step > 5995:
        print(result)
