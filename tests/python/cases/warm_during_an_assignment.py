# An audit hook runs before `__code__` or `__class__` is stored. Code gets hot in it, and it assigns.
import sys


class First:
    def value(self): return 1
class Second:
    def value(self): return 2
class Third:
    def value(self): return 3


def first(): return 1
def second(): return 2
def third(): return 3


def total():
    result = 0
    for _ in range(30000):
        result += first() + item.value()
    return result


def hook(event, arguments):
    if event == "object.__setattr__" and meanwhile:
        meanwhile.pop()()


hook.__cantrace__ = True
sys.addaudithook(hook)
item = First()

meanwhile = [lambda: print(total())]
first.__code__ = second.__code__
print(total())

meanwhile = [lambda: (setattr(first, "__code__", third.__code__), print(total()))]
first.__code__ = (lambda: 4).__code__
print(total())

meanwhile = [lambda: (setattr(item, "__class__", Second), print(total()))]
item.__class__ = Third
print(total())
