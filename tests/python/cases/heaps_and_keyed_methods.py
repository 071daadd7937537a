# heapq and the keyed methods of containers leave what CPython leaves, whatever the items are.
import collections
import heapq

log = []


class Loud:
    def __init__(self, n): self.n = n
    def __repr__(self): return f"Loud({self.n})"
    def __hash__(self): return self.n
    def __eq__(self, other): log.append("eq"); return self.n == getattr(other, "n", other)
    def __lt__(self, other): log.append("lt"); return self.n < getattr(other, "n", other)
    def __gt__(self, other): log.append("gt"); return self.n > getattr(other, "n", other)


ODD = [2.5, True, 2 ** 70, float("inf"), Loud(3), "text", None, -0.0, 3.0, (), []]


def heaps():
    heap, total = [], 0
    for n in range(30000):
        priority = ODD[n % len(ODD)] if n > 29970 else n * 7919 % 23
        try:
            heapq.heappush(heap, (priority, n))
            if len(heap) > 9:
                total = (total * 31 + heapq.heappop(heap)[1]) % 1000003
        except TypeError as error:
            print(error, heap)
            heap = [each for each in heap if isinstance(each[0], int)]
    print(total, heap, len(log))


def keyed():
    table, members, total = {}, set(), 0
    queues = collections.deque(), collections.deque(maxlen=3)
    for n in range(30000):
        key = ODD[n % len(ODD)] if n > 29970 else n * 7919 % 37
        try:
            total += table.setdefault(key, n) + table.pop(n % 41, 0) + table.get(key, 1)
            members.add(key if key is not None else 0)
            queues[n > 29000].append(n)
        except TypeError as error:
            print(error)
        if n % 9973 == 0:
            print(list(members), table)
            members = set()
    print(total, table, sorted(map(repr, members)), len(queues[0]), queues[1], len(log))


heaps()
keyed()
