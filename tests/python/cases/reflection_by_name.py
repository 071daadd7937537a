# getattr, hasattr, issubclass and id give stock's answers as classes and instances change.
import sys
import types


class Meta(type):
    pass


class Base(metaclass=Meta):
    held = 1.5
    foreign = list.append
    def method(self): pass
    @property
    def broken(self): raise AttributeError


class Slotted:
    __slots__ = ("own",)


def look(owner, name):
    try:
        value = getattr(owner, name, None)
        return hasattr(owner, name), type(value).__name__
    except TypeError as error:
        return str(error)


def strict(owner):
    try:
        return owner.cell_contents
    except (AttributeError, ValueError) as error:
        return type(error).__name__, getattr(error, "name", None)


instance, slotted, audits = Base(), Slotted(), []
OWNERS = [instance, slotted, Base, sys, look, 7, "text"]
NAMES = ["own", "held", "method", "broken", "foreign", "__class__", "__name__", "own".upper().lower()]
CHANGES = [
    lambda: setattr(instance, "own", 1), lambda: setattr(slotted, "own", 2),
    lambda: setattr(Base, "own", "class"), lambda: delattr(instance, "own"),
    lambda: setattr(instance, "__dict__", {"held": []}),
    lambda: setattr(Base, "__getattr__", lambda self, name: name),
    lambda: setattr(Meta, "__getattr__", lambda self, name: b""),
    lambda: setattr(Meta, "__instancecheck__", lambda cls, other: True),
    lambda: setattr(Meta, "__subclasscheck__", lambda cls, other: True),
    lambda: setattr(Base, "__call__", lambda self: None),
    lambda: sys.addaudithook(lambda event, _: event == "builtins.id" and audits.append(1)),
    lambda: None,
]
for change in CHANGES:
    for _ in range(300):
        seen = [look(owner, name) for owner in OWNERS for name in NAMES]
        seen += [(isinstance(owner, Base), issubclass(type(owner), (Slotted, Base)),
                  callable(owner), id(owner) == id(owner)) for owner in OWNERS]
        seen += [strict(each) for each in (types.CellType(1), types.CellType(), slotted)]
    print(seen, len(audits))
    change()
