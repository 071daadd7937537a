# A store into an instance's dictionary is seen by a load that expected the name elsewhere in it.
class Bag:
    pass


def bag(*names):
    made = Bag()
    made.__dict__ = dict.fromkeys(names, 0)
    return made


def bump(source, target):
    total = 0
    for n in range(3000):
        total += source.x
        target.x = n
        total += source.x
    return total


first, second = bag("x"), bag("a", "b", "x")
print(bump(first, second), bump(first, second))
print(bump(first, first), bump(second, second))
