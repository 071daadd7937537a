# Two locals that were given one number hold one object, with both references counted.
import sys


def are_same():
    names = sys._getframe(1).f_locals
    return names["first"] is names["second"]


def loop():
    for n in range(20000):
        first = n + 0.5
        second = first
        count = sys.getrefcount(second)
        if n == 19999:
            return count, are_same()


def rarely():
    for n in range(20000):
        first = n + 0.5
        second = first
        if n == 19999:
            return sys.getrefcount(second), are_same()


print(loop(), rarely())
