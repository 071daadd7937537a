# Each sort of array keeps its range, its errors and its aliases.
import array


def move(items, index, value):
    try:
        items[index] = value
        return items[index], items[0]
    except (IndexError, OverflowError, TypeError) as error:
        return repr(error)


VALUES = [-1, 127, 128, 255, 256, -129, 2**15, 2**16, 2**31, -2**31, 2**32, 2**63 - 1, -2**63,
          2**63, 2**64, 1.5, True]
for code in "dbBhHiIlLqQf":
    items = array.array(code, [1, 2, 3])
    own = type(move)(move.__code__.replace(), globals())
    for step in range(20000):
        own(items, step % 5 - 2, step % 100 * (0.5 if code in "df" else 1))
    print([own(items, 1, value) for value in VALUES], own(items, 3, 0), own(items, -4, 0))
    print([move(items, -3, value) for value in VALUES * 100][-17:])


def through_alias(items, view):
    total = 0
    for step in range(30000):
        items[0] = step
        view[0] = 7
        total += items[0]
        if step == 25000:
            view.release()
            items.extend(range(1000))
            view = memoryview(items)
    return total


numbers = array.array("i", [0])
print(through_alias(numbers, memoryview(numbers)))
