# isinstance and issubclass follow registrations, cleared caches and patches of abstract classes.
import abc
import collections.abc


class Shape(abc.ABC): pass
class Circle: pass
class Square(Shape): pass
class Liar:
    __class__ = Square
class Counting(type):
    def __hash__(cls):
        asked[0] += 1
        return 1
class Hashed(metaclass=Counting): pass


def ask(each):
    return (isinstance(each, Shape), issubclass(type(each), Shape),
            isinstance(each, (int, collections.abc.Mapping)))


def patch():
    abc._abc_instancecheck = lambda cls, instance: True


asked, stock = [0], abc._abc_instancecheck
CHANGES = [lambda: None, lambda: Shape.register(Circle), Shape._abc_registry_clear,
           Shape._abc_caches_clear, lambda: collections.abc.Mapping.register(Square), patch,
           lambda: setattr(abc, "_abc_instancecheck", stock)]
for things in [Circle(), Square(), {}, 7], [Circle(), Liar(), Hashed()]:
    for change in CHANGES:
        change()
        for _ in range(4000):
            answers = [ask(each) for each in things]
        print(answers, asked)
