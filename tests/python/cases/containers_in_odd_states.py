# Iterators that native code exhausted, a list that is being sorted, and a borrowed method.
from heapq import heappush


class Borrower:
    append = list.append


def exhaust(sequence):
    iterator = iter(sequence)
    for _ in iterator:
        pass
    return iterator


def fill(heap):
    for i in range(500):
        heappush(heap, i)


def has_append(value):
    try:
        return hasattr(value, "append")
    except TypeError:
        return None


for sequence in (bytearray(b"abcd"), b"abcd", "abcd", [1, 2], (1, 2), range(3)):
    print({(next(exhaust(sequence), 0), len(list(exhaust(sequence)))) for _ in range(6000)})
for _ in range(100):
    fill([])
items = [3, 1, 2]
try:
    items.sort(key=lambda item: fill(items) or item)
except ValueError as error:
    print(error, items)
print([has_append(Borrower() if n > 20000 else []) for n in range(20002)][-2:])
