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


def until_it_raises(turns):
    older, newer = 0, 1
    for n in range(turns + 1):
        made = ((older + newer) & 0xfffffff) + 1 // (turns - n)
        older = newer
        newer = made


print(loop(), rarely())
try:
    until_it_raises(20000)
except ZeroDivisionError as error:
    names = error.__traceback__.tb_next.tb_frame.f_locals
    print(names["newer"] is names["made"], sys.getrefcount(names["made"]))
