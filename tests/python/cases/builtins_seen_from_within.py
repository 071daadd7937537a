# What an item, a key or a heap walker sees of a builtin that is at work.
import gc
import sys

seen = set()


class Item:
    def __init__(self, n): self.n = n
    def __hash__(self): return seen.add(("hash", sys.getrefcount(self))) or self.n % 3
    def __eq__(self, other): return self.compare("==", other) == 0
    def __lt__(self, other): return self.compare("<", other) < 0
    def __gt__(self, other): return self.compare(">", other) > 0

    def compare(self, sign, other):
        seen.add((sign, sys.getrefcount(self), sys.getrefcount(other)))
        return self.n - other.n


def items(count): return (Item(n) for n in range(count))


for builtin in min, max, set, frozenset, sorted:
    for _ in range(600):
        builtin(items(8))
    print(builtin.__name__, sorted(seen))
    seen.clear()


def walk():
    """Gives how many lists of numbers or keys it can reach."""
    lists = [each for each in gc.get_referents(*gc.get_objects()) if type(each) is list]
    return sum(len(each) > 2000 and all(type(part) in (int, Key) for part in each) for each in lists)


class Key:
    def __init__(self, n):
        self.n = n
        if n == 4990:
            print("from a key", walk())

    def __lt__(self, other):
        if self.n == 1:
            print("from a comparison", walk())
        return self.n < other.n


print(sorted(range(5000), key=lambda n: Key(n))[-1])
print([each for each in object.__subclasses__() if "tierup" in repr(each)])
