# getattr, lookups on many classes, named tuples and *args follow changes that come late.
import collections

Pair = collections.namedtuple("Pair", "left right", defaults=[7])
classes = [type(f"Node{n}", (), {"weight": n, "visit": lambda self, n=n: n}) for n in range(9)]
nodes = [each() for each in classes]


def gather(first, *rest, scale=2):
    return (first + len(rest)) * scale


def change(step):
    if step == 0:
        classes[0].extra = property(lambda self: 1000)
    elif step == 1:
        classes[1].__getattr__ = lambda self, name: len(name)
    elif step == 2:
        nodes[2].visit = lambda: -5
    elif step == 3:
        classes[3].__name__ = "Renamed"
    elif step == 4:
        gather.__kwdefaults__["scale"] = 3
    elif step == 5:
        Pair.__new__.__defaults__ = (9,)
    elif step == 6:
        Pair.__init__ = lambda self, *values: setattr(classes[4], "weight", values[0] % 5)
    elif step == 7:
        nodes[5].__class__ = classes[6]
    elif step == 8:
        nodes[7].__dict__ = {"extra": 3, "weight": 0.5}
    else:
        del classes[8].weight


def run():
    total = 0
    for n in range(30000):
        node = nodes[n % 9]
        try:
            total += getattr(node, "ex" + "tra"[:n % 4], 1) + hasattr(node, "extra")
            total += node.weight + getattr(node, "visit")() + len(node.__class__.__name__)
            total += Pair(n).right + Pair(n, 1).left + gather(n, 1, 2) + gather(1)
        except AttributeError as error:
            total += len(str(error))
        if n >= 29000 and n % 100 == 0:
            print(total)
            change(n // 100 - 290)
    return total


print(run())


def total_size(owners):
    return sum([owner.size for owner in owners])


OWNERS = [type(f"Sized{n}", (), {"size": n}) for n in range(9)]
try:
    total_size(OWNERS * 4000 + [type("Bare", (), {})])
except AttributeError as error:
    print(error)
