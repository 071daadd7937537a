"""Each specialisation where it fires, and where the generic executor must take its place."""

from tests.clients.support import EAGER
from tests.python.support import PythonTest
from tools.sandbox import BIN

PRELUDE = """
import collections, heapq, math, operator, re
class Point:
    scale = 2
    def __init__(self, x): self.x = x
    def twice(self): return self.x * 2
    def __add__(self, other): return self.x + other
    @property
    def half(self): return self.x / 2
class Slotted:
    __slots__ = ("x",)
class Dynamic:
    def __getattribute__(self, name): return 1
class Key:
    def __hash__(self): return 1
    def __len__(self): return 3
class Ordered(tuple):
    def __getitem__(self, index): return super().__getitem__(0)
def pair(i): return i, i + 0.5
def count(*values, more=1): return len(values) + more
def named_count(**values): return len(values)
def naturals():
    n = 0
    while True: n += (yield n) or 1
point, wide, slotted, dynamic, key = Point(1.5), Point(2.5), Slotted(), Dynamic(), Key()
wide.__dict__ = {"x": 3}
slotted.x = 1
items, table, text, raw = [1.5, 2.5], {"a": 1, key: 2}, "some text", bytearray(4)
named, ordered = collections.namedtuple("Named", "a b")(1, 2), Ordered((1, 2))
numbers, heap, queue = naturals(), [(0.5, 1)], collections.deque()
grouped, computed = collections.defaultdict(list), collections.defaultdict(lambda: 1)
digit, letter = re.compile(r"(-|[+])?[0-9]").match, re.compile("[a-z]").match
bounded = collections.deque(maxlen=1)
counts, match = collections.Counter(a=1), re.match("s", text)
"""
GENERIC = r"call_vm (execute|call_outside)"

# What is specialised, and a near miss that is not.
STATEMENTS = [
    ("x = i * 3 + i // 2 - (i & 1) < i / 3", "x = i * 10 ** 30"),
    ("x = math.sqrt(i) + abs(-i) + min(i, 2.5)", "x = math.fsum(items)"),
    ("x = point.x + slotted.x + point.scale", "x = dynamic.x"),
    ("x = point.twice() + point.half + (point + 1) + Point(i).x", "x = named_count(a=i)"),
    ("x = count(i, 2) + count(more=i)", "x = count(*items)"),
    ("x = next(numbers) + numbers.send(2)", "x = next(map(abs, items))"),
    ("x = getattr(point, text[:0] + 'x') + hasattr(point, 'y')", "x = getattr(dynamic, 'x')"),
    ("x = point.twice, point.__class__.__name__", "x = dynamic.__class__"),
    ("heapq.heappush(heap, (i, i)); x = heapq.heappop(heap)", "x = heapq.heapreplace(heap, (i,))"),
    ("x = table.setdefault(i, 1) + table.pop(i) + table.get(i, 0)", "x = table.setdefault(key)"),
    ("queue.append(i); x = queue.popleft()", "bounded.append(i)"),
    ("x = operator.add(i, 0.5)", "x = operator.add(point, i)"),
    ("x = [*items, i], (*items[:1], i)", "x = [*map(abs, items)]"),
    ("x = (i, 1) < (i, 2)", "x = (i, 1) < (i, 2.5)"),
    ("x = Point.__init__(point, 1.5) or str.upper(text)", "x = Point.__name__, Point.mro"),
    ("grouped[i].append(i)", "x = computed[i]"),
    ("x = digit(text, 2)", "x = letter(text, 2)"),
    ("y = i; del y", "del table[table.setdefault(i, i)]"),
    ("x = type(named)(i, 2)", "x = Ordered(items)"),
    ("point.x = slotted.x = i", "Point.other = i"),
    ("x = items[i & 1] + table['a'] + raw[1]; raw[0] = 3", "x = table[key]"),
    ("a, b = named; x = named.a + named[1]", "x = ordered[1]"),
    ("for a, b in enumerate(items): x = a + b", "for a in map(abs, items): x = a"),
    ("for a, b in table.items(): x = b", "x = len(key)"),
    ("x = text[2:].upper().split() + [match.end()] * 2", "x = text.encode()"),
    ("x = f'{text}{i}' + str(i)", "x = str(i * 0.5)"),
    ("x = lambda: text", "x = lambda y=i: y"),
]


class Specialisation(PythonTest):
    uses_shared_daemon = True

    def hir_of(self, statement: str) -> str:
        """The optimized code of a loop around the statement, and of what that calls inline."""
        recording = self.sandbox.folder / "recording"
        result = self.assert_like_stock(["-c", f"""{PRELUDE}
def kernel():
    for i in range(1, 300):
        {statement}
    return type(x)
print(kernel())"""], EAGER | {"TIERUP_RECORD": str(recording)})
        self.assertEqual(result.status, 0, result.stderr)
        self.assert_ran_natively(result)
        shown = self.sandbox.run([BIN / "tierup", "compile", recording, "--function", "kernel"])
        self.assertIn("poll", shown.stdout)
        return shown.stdout

    def test_statements(self) -> None:
        for fires, holds in STATEMENTS:
            with self.subTest(fires):
                self.assertNotRegex(self.hir_of(f"x = 0\n        {fires}"), GENERIC)
            with self.subTest(holds):
                self.assertRegex(self.hir_of(f"x = 0\n        {holds}"), GENERIC)

    def test_lookups_that_keep_the_executor_in_reserve(self) -> None:
        for helper, fires, holds in (
            ("entry_at", "x = wide.x = wide.x", "x = point.x"),
            ("dict_get_name", "x = wide.twice()", "x = point.twice()"),
            ("dict_get", "x = counts['a']", "x = ordered[0]"),
        ):
            with self.subTest(helper):
                self.assertIn(f"call {helper} ", self.hir_of(fires))
                self.assertNotIn(f"call {helper} ", self.hir_of(holds))

    def test_temporary_numbers_and_tuples_are_not_allocated(self) -> None:
        allocation = r"call (rebox|new_tuple)"
        self.assertNotRegex(self.hir_of("a, b = pair(i); a, b = b, a; x = a * b + 0.5"), allocation)
        self.assertRegex(self.hir_of("x = pair(i)"), allocation)
