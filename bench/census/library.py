"""Types of the standard library that loops often use."""

import array
import collections
import datetime
import decimal
import enum
import heapq
import io
import itertools
import random
import re
import struct
from typing import NamedTuple


def array_module(n: int) -> object:
    values, total = array.array("d", [1.0] * 64), 0.0
    for i in range(n):
        j = i & 63
        values[j] = values[j] * 0.5 + j
        total += values[(j + 1) & 63]
    return total


def deque_and_counter(n: int) -> object:
    queue = collections.deque(range(8))
    counts: collections.Counter[int] = collections.Counter()
    sums: dict[int, int] = collections.defaultdict(int)
    for _ in range(n):
        item = queue.popleft()
        queue.append(item)
        counts[item] += 1
        sums[queue[0]] += item
    return counts[1] + sums[1]


class Span(NamedTuple):
    start: int
    end: int


def named_tuples(n: int) -> object:
    total = 0
    for i in range(n):
        span = Span(i, i + 3)
        total += span.end - span.start
    return total


class Color(enum.Enum):
    RED = 0
    GREEN = 1


def enums(n: int) -> object:
    total = 0
    for i in range(n):
        total += (Color(i & 1) is Color.RED) + Color.GREEN.value
    return total


def heaps(n: int) -> object:
    heap, total = [(i, i) for i in range(32)], 0
    for i in range(n):
        heapq.heappush(heap, (i * 7 % 101, i))
        total += heapq.heappop(heap)[0]
    return total


def decimals(n: int) -> object:
    total, rate = decimal.Decimal(0), decimal.Decimal("0.07")
    for i in range(n):
        total += rate * (i & 15)
    return total


def dates(n: int) -> object:
    start, total = datetime.date(2000, 1, 1), 0
    for i in range(n):
        total += (start + datetime.timedelta(days=i & 1023)).month
    return total


def structs(n: int) -> object:
    data, unpack, total = bytes(range(64)), struct.Struct("<HI").unpack_from, 0
    for i in range(n):
        x, y = unpack(data, i & 31)
        total += x ^ y ^ int.from_bytes(data[2:4], "big")
    return total


def regex_groups(n: int) -> object:
    pattern, total = re.compile(r"(\w+)=(\d+)"), 0
    for _ in range(n):
        if found := pattern.search("a key=12;"):
            total += found.end() + len(found.group(1))
    return total


def itertools_loops(n: int) -> object:
    total = 0
    for a, b in itertools.islice(itertools.cycle(itertools.product(range(5), repeat=2)), n):
        total += a * b
    return total


def randoms(n: int) -> object:
    source, total = random.Random(1), 0
    for _ in range(n):
        total += source.randrange(10) + (source.random() < 0.5)
    return total


def printing(n: int) -> object:
    stream = io.StringIO()
    for i in range(n):
        print("line", i, file=stream)
    return stream.tell()
