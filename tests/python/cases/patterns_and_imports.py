# Patterns and imports that got hot, once their classes and modules change.
import builtins
import collections
import collections.abc
import sys
import types

from support.trial import trial


class Point:
    __match_args__ = ("x", "y")
    def __init__(self, x, y): self.x, self.y = x, y


class Computed(Point):
    def __init__(self): self.y = 0
    x = property(lambda self: print("computed") or 5)


class Liar:
    __class__, x, y = Point, 8, 9


def classify(subject):
    match subject:
        case Point(0, y=y): return "axis", y
        case Point(x, y): return "point", x, y
        case int(n) | str(n): return "simple", n
        case {"kind": kind, 1: one}: return "mapping", kind, one
        case [first, *_]: return "sequence", first
        case collections.abc.Sized(): return "sized"


USUAL = [(a, 0) for a in (Point(0, 1), Point(2, 3), 5, "s", {"kind": 1, 1: 2}, {}, [1], None)]
ODD = [Computed(), Liar(), Point.__new__(Point), True, {"kind": 1, 1.0: 3}, (), set(), range(2),
       collections.defaultdict(int, kind=1)]
trial("classify(a)", USUAL, [(a, 0) for a in ODD] + USUAL)
for names in (("y", "x"), ("x", "x"), ["x", "y"], ("x",)):
    Point.__match_args__ = names
    trial("classify(a)", USUAL, [])


def install(name, **members):
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(members)
    return module


SOURCE = """
def load():
    import shop.cart
    from shop import price
    from .cart import size
    from . import cart
    return shop.price, price, size, cart.__name__
def run():
    for _ in range(3000): result = load()
    return result
"""
stock_import = builtins.__import__
for change in (
    "shop.price = 7", "del shop.price", "install('shop.cart', size=9)", "del sys.modules['shop']",
    "sys.modules['shop.cart'] = None", "own['__package__'] = 'elsewhere'",
    "cart.__getattr__ = lambda name: asked.append(name) or cart.absent.real if name < 'a' else 0",
    "builtins.__import__ = lambda *given: asked.append(given[0]) or stock_import(*given)",
    "cart.__class__ = type('Odd', (types.ModuleType,), {'size': property(lambda self: 4)})",
):
    cart, asked, own = install("shop.cart", size=2), [], {"__package__": "shop"}
    shop = install("shop", price=1, cart=cart, __path__=[])
    exec(SOURCE, own)
    print(own["run"]())
    exec(change)
    try:
        print(own["run"](), len(asked))
    except (ImportError, AttributeError) as error:
        print(repr(error))
    builtins.__import__ = stock_import
