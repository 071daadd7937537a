# A hot function that the interpreter calls sees stock's counts of its receiver and arguments.
import sys


class Thing:
    def count(self):
        return sys.getrefcount(self)

    @property
    def counted(self):
        return sys.getrefcount(self)


def count(thing, other=None):
    return sys.getrefcount(thing)


def warm(thing):
    thing.count(), count(thing)


thing = Thing()
for _ in map(Thing.count, [thing] * 3000): pass
for _ in map(count, [thing] * 3000): pass


def cold():
    own = Thing()
    print("method", own.count(), Thing().count())
    print("function", count(own), count(Thing()))
    print("stars", count(*[own]), count(*[Thing()]), count(**{"thing": Thing()}))


cold()
