"""Each optimization where it fires, and a near miss where it must not.

Every statement gets a function with a loop around it. One program runs them all, and the tests
read the optimized code of each.
"""

import re
import textwrap
import unittest

from tests.clients.shared_daemon import sandbox_with_daemon
from tests.clients.support import EAGER
from tests.python.support import PythonTest
from tools.languages import PYTHON
from tools.sandbox import BIN
from tools.verdict import difference, jit_fault

PRELUDE = """
import abc, array, collections, enum, functools, math, numpy, re, struct, sys
class Base:
    def one(self): return 1
class Point(Base):
    scale = 2
    def __init__(self, x): self.x = x
    def twice(self): return self.x * 2
    def inherited(self): return super().one()
    def inherited_unbound(self): return super().one
    def __add__(self, other): return self.x + other
    def __radd__(self, other): return self.x + other
    def __lt__(self, other): return self.x < other
    def __getitem__(self, index): return index
    def __setitem__(self, index, value): pass
    @property
    def half(self): return self.x / 2
    @half.setter
    def half(self, value): pass
    @classmethod
    def of_class(cls): return cls.scale
    @staticmethod
    def static(): return 1
class Slotted:
    __slots__ = ("x",)
class Wide:
    def one(self): return 1
class Dynamic:
    def __getattribute__(self, name): return 1
    def __setattr__(self, name, value): pass
class Dispatching:
    __getattribute__, __setattr__ = {"x": 1}.get, {}.setdefault
class Interned:
    def __new__(cls): return 1
class Key:
    def __hash__(self): return 1
    def __len__(self): return 3
class Stack(list): pass
class Picky(abc.ABCMeta):
    def __instancecheck__(cls, instance): return True
class Chosen(metaclass=Picky): pass
class Lazy:
    @functools.cached_property
    def cached(self): return 1
    absent = functools.partialmethod(id)
class Reversed(tuple):
    def __iter__(self): return reversed(self)
class Guard:
    def __enter__(self): pass
    def __exit__(self, *error): pass
class StaticGuard(Guard):
    __enter__ = staticmethod(lambda: None)
def pair(i): return i, i + 0.5
def count(*values, more=1): return len(values) + more
def offset(i, by=2): return i + by
def named_count(**values): return len(values)
def forward(*values, **named): return offset(*values, **named)
Place = enum.IntEnum("Place", "ONE")
Colour = enum.Enum("Colour", "RED")
def find(key, table):
    try: return table[key]
    except KeyError: return 0
def fetch(key): return table[key]
def refuse(i):
    if i & 1: raise KeyError(i)
def complain(i):
    if i & 1: raise OSError(i)
def classify(subject):
    match subject:
        case Point(x=x) | {"a": x} | [x, _] | int(x): return x
def looping(n):
    while n & 3: n += 1
    return n
def through_cell(i):
    i += 1
    return i if i else lambda: i
def assign(value):
    global changing
    changing = value
def forget():
    global fleeting
    fleeting = 1
    del fleeting
def naturals():
    n = 0
    while True: yield (n := n + 1)
point, wide, slotted, dynamic, key = Point(1.5), Wide(), Slotted(), Dynamic(), Key()
wide.__dict__ = {"x": 3}
slotted.x = 1
items, both, text, raw = [1.5, 2.5], (1.5, 2.5), "some text", bytearray(4)
table, keyed, members = {"a": 1, 2: 3}, {key: 2}, {1, "a"}
named, backwards = collections.namedtuple("Named", "a b")(1, 2), Reversed((1, 2))
stack, queue, counts = Stack(items), collections.deque(items), collections.Counter(a=1)
guard, static_guard, bound, numbers = Guard(), StaticGuard(), point.twice, naturals()
SMALL, PRIME, POWER, NEGATIVE, HUGE, MIDDLE = 7, 1000003, 1024, -7, 10 ** 30, slice(1, 3)
dispatching, wave, packer = Dispatching(), 1 + 2j, struct.Struct(">H")
view, grid, halves = memoryview(raw), numpy.ones((2, 2)), numpy.ones(2, "f2")
wholes, flags, added = numpy.arange(4), numpy.ones(2, bool), functools.partial(offset, by=3)
doubles, shorts, singles = (array.array(code, [1, 2]) for code in "dhf")
lazy, match, raw_match = Lazy(), re.match("(s)", text), re.match(b"", raw)
lazy.cached
changing, spare = 0, [0] * 20
push, pull, upper = spare.append, spare.pop, text.title
# A class's first instances each get less room than the last.
list(map(Point, range(40)))
def show(x): print(re.sub("0x[0-9a-f]+", "", repr(x)))
"""

# What needs no generic instruction, a near miss, and the generic instruction that this needs.
STATEMENTS = [
    # Numbers
    ("x = i * 3 + i // 2 - (i & 1) + i % 5 + (i << 2 >> 1) + i ** 2", "x = i * -HUGE", "BINARY_OP"),
    ("x = i / 3 + i * 0.5 - i % 1.5 + i ** 0.5", "x = i / 1j", "BINARY_OP"),
    ("x = ((i << 60) * 12345 + 2 ** 64 ^ i) >> 9", "x = (i << 60) * 12345 // 7", "BINARY_OP"),
    ("x = abs(wave * wave + i / 2) + (complex(i, 1) ** 2).imag", "x = wave ** 3", "BINARY_OP"),
    ("x = -i + ~i + -(i * 0.5)", "x = -HUGE", "UNARY_NEGATIVE"),
    ("x = (i < 2.5) | (i == 3)", "x = i < HUGE", "COMPARE_OP"),
    ("x = math.sqrt(i) + math.sin(i) + math.floor(i / 3)", "x = math.tan(i)", "CALL"),
    ("x = abs(-i) + min(i, 2.5) + max(i, 3, 4) + int(i / 3) + float(i)", "x = min(items)", "CALL"),
    # A call that has had a new callee since it was compiled expects more
    ("x = (offset, pair)[i & 1](i)", "x = (offset, pair)[i > 100](i)", "CALL"),
    # Globals and cells
    ("assign(i); x = changing + through_cell(i)", "forget()", "change_variable"),
    # Attributes
    ("x = point.x + slotted.x + point.scale + Point.scale + wide.x", "x = dispatching.x",
     "LOAD_ATTR"),
    ("x = dynamic.x, items.append is None", "x = type(point).__doc__", "LOAD_ATTR"),
    ("x = point.half + named.a + math.pi, point.__class__", "x = Point.__mro__", "LOAD_ATTR"),
    ("x = point.twice", "x = Point.of_class", "LOAD_ATTR"),
    ("x = lazy.cached", "x = lazy.__dict__ is None", "LOAD_ATTR"),
    ("point.x = slotted.x = wide.x = point.half = dynamic.x = i", "dispatching.x = i",
     "STORE_ATTR"),
    ("x = point.inherited()", "x = point.inherited_unbound()", "LOAD_SUPER_ATTR"),
    ("with guard: x = i", "with static_guard: x = i", "LOAD_SPECIAL"),
    # Calls
    ("x = point.twice() + wide.one() + bound() + offset(i)", "x = next(numbers)", "CALL"),
    ("x = Point.of_class() + point.of_class() + Point.static()", "x = text.title()", "CALL"),
    ("x = count(i, 2) + count(more=i) + offset(by=1, i=i) + named_count(a=i)",
     "x = named_count(a=i, b=1, c=1, d=1, e=1, f=1)", "CALL_KW"),
    ("x = added(i) + Point(x=i).x", "x = dict(a=i)", "CALL_KW"),
    ("x = named_count() + forward(i) + forward(i, by=3)", "x = offset(*items)",
     "CALL_FUNCTION_EX"),
    ("x = Point(i).x", "x = Interned()", "CALL"),
    ("x = getattr(point, text[:0] + 'tw' + 'ice')() + getattr(point, text[:0] + 'sc' + 'ale')",
     "x = getattr(point, text + '?', 0)", "CALL"),
    ("x = type(point).__name__", "x = type(text).__name__", "LOAD_ATTR"),
    ("x = getattr(point, 'x'), getattr(Point, 'y', 0), hasattr(point, 'twice')",
     "x = getattr(point, 'half')", "CALL"),
    ("x = issubclass(Point, (int, Base)), isinstance(point, Colour), callable(i), id(point) > 0",
     "x = issubclass(list, Colour | int)", "CALL"),
    ("x = isinstance(items, collections.abc.Sized), issubclass(int, collections.abc.Set)",
     "x = isinstance(items, Chosen)", "CALL"),
    ("x = text.upper(), text.startswith(('a', 's')), text.find('t', i), '-'.join([text])",
     "x = text.find('t', Place.ONE)", "CALL"),
    ("x = match.group(1), match.end()", "x = raw_match.group()", "CALL"),
    ("x = list(both), tuple(range(2)), zip(items, table) is None", "x = list(queue)", "CALL"),
    ("x = str(i), repr(i), str(text)", "x = repr(text)", "CALL"),
    ("push(i); x = pull()", "x = upper()", "CALL"),
    ("x = len(items) + len(text) + len(table) + len(key), type(i), bool(i)",
     "x = len(view)", "CALL"),
    ("x = chr(ord(text[i & 3]))", "x = chr(i + 200)", "CALL"),
    ("spare.append(i); x = spare.pop()", "queue.append(i); x = queue.pop()", "CALL"),
    ("spare.insert(1, i); x = spare.pop(0)", "spare.insert(True, i)", "CALL"),
    ("x = struct.unpack('<hBx', raw), packer.unpack_from(view, 1)", "x = struct.unpack('4s', raw)",
     "CALL"),
    ("members.add(i); x = table.get(i, 0)", "x = keyed.get(key)", "CALL"),
    # Operators that are methods
    ("x = point + 1, 1 + point", "x = wave + point", "BINARY_OP"),
    ("x = point < i", "x = i > point", "COMPARE_OP"),
    ("x = point[i]; point[i] = 1", "queue[0] = i", "STORE_SUBSCR"),
    ("x = not point, not items, not text, not i, not key", "x = not wave", "TO_BOOL"),
    # Containers and strings
    ("x = items[i & 1] + both[-1] + raw[1] + stack[0] + named[1]", "x = queue[0]", "BINARY_OP"),
    ("x = table['a'] + table[2] + counts['a']", "x = keyed[key]", "BINARY_OP"),
    ("items[0] = stack[0] = table['a'] = i; raw[0] = 3", "keyed[key] = i", "STORE_SUBSCR"),
    ("table[i + 9] = 1; del table[i + 9]", "spare.append(i); del spare[-1]", "DELETE_SUBSCR"),
    ("x = i in table, i in members, i in (1, 2), 'me' in text", "x = i in queue", "CONTAINS_OP"),
    ("x = text[1:3], items[1:]", "x = text[::2]", "BINARY_OP"),
    ("x = items[i & 1::-1], items[::1 + i]", "x = text[i & 1::-1]", "BUILD_SLICE"),
    ("doubles[0] = i / 2; shorts[-1] = i; x = doubles[0] + shorts[1]", "x = singles[0]",
     "BINARY_OP"),
    ("view[0] = 1; x = view[i & 1]", "x = view[i & 1:] is None", "BINARY_SLICE"),
    ("grid[0, 1] = grid[1, i & 1] * 0.5 + wholes[wholes[1]] // 2; x = not flags[0]",
     "x = halves[0]", "BINARY_OP"),
    ("x = f'{text:>12}-{i:04x}-{i / 3:.2f}'", f"x = f'{'{i}' * 25}'", "BUILD_STRING"),
    ("x = f'{i:5}'", "x = f'{i:,}'", "FORMAT_WITH_SPEC"),
    ("x = '%s: %3d %.1f' % (text, i, i / 2), '%d' % i", "x = '%s %d' % (items, i)", "BINARY_OP"),
    ("x = text[i & 1:], both[:i & 1]", "x = raw[i & 1:]", "BINARY_SLICE"),
    ("x = items + items, both * 2, text + text, 1", "x = raw + raw", "BINARY_OP"),
    ("x = text < 'some', text[0] == 's', (i, 1) == named", "x = (i, 1) < both", "COMPARE_OP"),
    ("x = [i, i], (i, i)", f"x = [{'i, ' * 17}]", "BUILD_LIST"),
    ("a, b = named; b, x = items", "a, x = backwards", "UNPACK_SEQUENCE"),
    ("x = f'{text}', f'{i}', f'{i / 2}'", "x = f'{items}'", "FORMAT_SIMPLE"),
    ("x = f'{text!s}', f'{i!r}'", "x = f'{text!r}'", "CONVERT_VALUE"),
    ("x = {}, {'a': i}", "x = {i: 1}", "BUILD_MAP"),
    ("import collections.abc; from math import pi; x = pi",
     "sys.modules['now'] = (re, abc)[i & 1]; import now", "IMPORT_NAME"),
    ("x = classify((point, table, items, i)[i & 3])", "x = classify(counts)", "MATCH_KEYS"),
    ("x = find(i & 3, table)", "try: x = table[i]\nexcept KeyError as error: pass",
     "PUSH_EXC_INFO"),
    ("try: x = items[i]\nexcept IndexError: x += 1", "try: x = items[i]\nexcept IndexError: id(i)",
     "PUSH_EXC_INFO"),
    ("try: raise KeyError\nexcept KeyError: pass",
     "try: raise KeyError\nexcept KeyError as e: pass", "RAISE_VARARGS"),
    # Iteration
    ("x = [a for a in items if a for b in both for c in range(2)]", "for x in queue: pass",
     "FOR_ITER"),
]
# What needs no generic instruction of one kind, and a near miss that does.
INSTRUCTIONS = [
    ("for x in items: pass", "for x in raw: pass", "GET_ITER"),
    ("for x in table.values(): pass", "for x in queue: pass", "GET_ITER"),
    ("for x in frozenset(items): pass", "for x in reversed(both): pass", "FOR_ITER"),
    ("for x in reversed(items): pass", "for x in reversed(text): pass", "FOR_ITER"),
    ("for x in text: pass", "for x in map(abs, items): pass", "FOR_ITER"),
    ("for a, x in enumerate(items): pass", "for x in enumerate(items): pass", "FOR_ITER"),
    ("for a, x in zip(items, both): pass", "for a, x in zip(items, queue): pass", "FOR_ITER"),
    ("for a, x in table.items(): pass", "for x in table.items(): pass", "FOR_ITER"),
    ("x = {a for a in items}", "x = {key for a in items}", "SET_ADD"),
    ("x = {a: i for a in range(2)}", "x = {key: i for a in range(2)}", "MAP_ADD"),
    ("x = text[1:3]", "x = text[MIDDLE]", "BINARY_OP"),
]
# What has none of some code, a near miss that has it, and that code.
SAVINGS = [
    ("x = offset(i)", "x = looping(i)", "call_vm call_python"),
    ("x = SMALL", "assign(i); x = changing", "call entry_at"),
    ("x = point.x", "x = wide.x", "call entry_at"),
    ("a, b = pair(i); x = a", "x = pair(i)", "= allocate new_tuple"),
    ("x = Point(i).x", "x = Point(i)", "= allocate new_instance"),
    ("for x in table.keys(): pass", "x = table.keys()", "= allocate new_view"),
    ("for a, x in table.items(): pass", "for x in queue: pass", "call_vm run_finalizers"),
    ("x = forward(i)", "x = {}", "= allocate new_dict"),
    ("x = (point.twice,)[0]()", "x = point.twice", "= allocate new_method"),
    ("x = i * 0.5 + 1.5 < 9", "items[0] = i * 0.5", "call make_float"),
    ("x = {'a': i}", "x = collections.OrderedDict()", "call_vm run_finalizers"),
    ("x = lambda: i, {i}", "x = collections.deque()", "call_vm run_finalizers"),
    ("x = f'{i}-{i:03}'", "x = str(i)", "= allocate text_of_int"),
    ("x = (i << 62) * 77 & 0xffff", "x = i << 62", "= allocate new_wide_int"),
    ("x = (wave * i).real", "x = wave * i", "= allocate new_complex"),
    ("wholes[0] = wholes[1] + 1", "x = wholes[1]", "= allocate new_scalar"),
    ("x = (lambda: 1)()", "x = lambda: 1", "= allocate new_function"),
    ("try: int(text)\nexcept ValueError: id(i)", "try: int(text)\nexcept ValueError: pass",
     "call_vm catch_blindly"),
    ("try: point.y\nexcept AttributeError: id(i)", "try: point.y\nexcept AttributeError: pass",
     "call peek_attribute"),
    ("try: x = fetch(i & 3)\nexcept KeyError: pass",
     "try: x = fetch(i & 3)\nexcept KeyError: id(i)", "call_vm propagate"),
    ("try: refuse(i)\nexcept LookupError: pass", "try: complain(i)\nexcept OSError: pass",
     "call_vm propagate"),
    ("x = (i << 62) % 2 ** 64", "x = (i << 62) % PRIME", "call wide_remainder"),
    ("x = table.get(point, 0)", "x = table.get(text, 0)", "call probe_dict_for_string"),
    ("x = point in members", "x = i in members", "call probe_set_for_int"),
    ("x = (i - 99) % PRIME, (i - 99) // SMALL, (i - 99) % POWER, (i - 99) // POWER",
     "x = i % NEGATIVE", "floor_(mod|div)"),
]
KERNELS = list(dict.fromkeys(
    statement for row in STATEMENTS + INSTRUCTIONS + SAVINGS for statement in row[:2]))
PROGRAM = PRELUDE + "".join(f"""
def kernel_{number}_(x=0):
    for i in range(1, 300):
{textwrap.indent(statement, " " * 8)}
        if i == 50: early = x
    return early, x
show(kernel_{number}_())
""" for number, statement in enumerate(KERNELS))


class Specialisation(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        sandbox = cls.enterClassContext(sandbox_with_daemon())
        script, recording = sandbox.write("kernels.py", PROGRAM), sandbox.folder / "recording"
        cls.stock, cls.result = (
            sandbox.run([program, script], environment=EAGER | {"TIERUP_RECORD": str(recording)})
            for program in (PYTHON.stock, PYTHON.client))
        shown = sandbox.run([BIN / "tierup", "compile", recording, "--function", "kernel_"]).stdout
        parts = re.split(r"^.*request.* kernel_(\d+)_.*$", shown, flags=re.M)
        # The last region of each has the most of its profile.
        cls.code = {KERNELS[int(number)]: text for number, text in zip(parts[1::2], parts[2::2])}

    def assert_only_near_miss_has(self, fires: str, misses: str, pattern: str) -> None:
        with self.subTest(fires):
            self.assertEqual(re.findall(pattern, self.code[fires]), [])
        with self.subTest(misses):
            self.assertTrue(re.search(pattern, self.code[misses]), f"no {pattern}")

    def test_results_are_stocks(self) -> None:
        self.assertEqual(self.stock.status, 0, self.stock.stderr)
        self.assertIsNone(difference(self.stock, self.result))
        self.assertIsNone(jit_fault(self.result))
        self.assertEqual([each for each in KERNELS if "poll" not in self.code[each]], [])

    def test_statements(self) -> None:
        for fires, misses, opcode in STATEMENTS:
            self.assert_only_near_miss_has(fires, misses, f"call_vm generic_{opcode}")
            with self.subTest(fires):
                self.assertEqual(re.findall(r"call_vm generic_\w+", self.code[fires]), [])

    def test_instructions(self) -> None:
        for fires, misses, opcode in INSTRUCTIONS:
            self.assert_only_near_miss_has(fires, misses, f"call_vm generic_{opcode}")

    def test_savings(self) -> None:
        for row in SAVINGS:
            self.assert_only_near_miss_has(*row)


class Loops(PythonTest):
    uses_shared_daemon = True

    def code_of(self, program: str, *options: str) -> str:
        recording = self.sandbox.folder / "recording"
        script = self.sandbox.write("loops.py", textwrap.dedent(program))
        self.assert_ran_natively(
            self.assert_like_stock([script], EAGER | {"TIERUP_RECORD": str(recording)}))
        return self.sandbox.run(
            [BIN / "tierup", "compile", recording, "--function", "kernel", *options]).stdout

    def test_callback_takes_the_next_item_itself_unless_it_has_other_variables(self) -> None:
        for body, loops in (("return x * 2", True), ("y = x * 2; return y", False)):
            code = self.code_of(f"""
                def kernel(x): {body}
                print(sum(sum(map(kernel, [1, 2, 3, i])) for i in range(300)))""")
            self.assertEqual("load i64 iterated" in code, loops)

    def test_generator_does_the_step_of_a_builtin_that_cold_code_calls_once(self) -> None:
        for call, step, absorbs in (
                ("sum(kernel(), 5)", "= xor", True),
                ("sum(kernel(), 2 ** 70)", "= xor", False),
                ("frozenset(kernel())", "call set_add", True),
                ("set().union(kernel())", "call set_add", False),
                ("[].extend(kernel())", "call grow_list", True),
                ("bytearray(kernel())", "call grow_list", False)):
            with self.subTest(call):
                code = self.code_of(f"""
                    def kernel():
                        for i in range(300): yield i & 7
                    print({call})""")
                self.assertEqual(step in code, absorbs)

    def test_generator_fills_a_dictionary_itself_unless_its_pairs_are_lists(self) -> None:
        for pair, absorbs in ("i, -i", True), ("[i, -i]", False):
            code = self.code_of(f"""
                def kernel():
                    for i in range(300): yield {pair}
                print(dict(kernel()))""")
            self.assertEqual("call dict_add" in code, absorbs)

    def test_key_of_a_sort_takes_the_next_item_itself_unless_there_are_few(self) -> None:
        for size, loops in (40, True), (5, False):
            code = self.code_of(f"""
                def kernel(x): return -x
                items = list(range({size}))
                for _ in range(100): items.sort(key=kernel)
                print(items)""")
            self.assertEqual("load i64 iterated" in code, loops)

    def test_callees_code_is_checked_once_unless_it_was_ever_replaced(self) -> None:
        for statement, checks_again in ("pass", False), ("callee.__code__ = callee.__code__", True):
            code = self.code_of(f"""
                import sys
                def callee(x): return x + 1
                def kernel(f):
                    for i in range(300): f(i), sys.getsizeof(i), f(i)
                for _ in range(9): kernel(callee)
                {statement}
                for _ in range(9): kernel(callee)""")
            # The offset is that of `func_code`.
            self.assertEqual("load i64 type 48" in code, checks_again)

    def test_buffer_loop_is_vectorized_unless_a_turn_needs_the_one_before(self) -> None:
        for statement, is_vectorized in (("b[i] = a[i] * 1.5 + b[i]", True),
                                         ("total += a[i] * 1.5; b[i] = total", False)):
            code = self.code_of(f"""
                from array import array
                def kernel(a, b, total=0.0):
                    for i in range(len(a)): {statement}
                a, b = array("d", range(100)), array("d", range(100))
                for _ in range(100): kernel(a, b)
                print(b)""", "--emit", "asm")
            self.assertEqual("mulpd" in code, is_vectorized)


class Inlining(PythonTest):
    def test_it_keeps_to_the_room_on_the_stack_whatever_the_daemons_depth(self) -> None:
        depth, recording = "--inline-depth=20", self.sandbox.folder / "recording"
        self.sandbox.start_daemon([depth])
        chain = "".join(f"def f{n}(i): return f{n + 1}(i)\n" for n in range(12))
        script = self.sandbox.write("chain.py", chain + """
def f12(i): return i
def kernel():
    for i in range(300): x = f0(i)
    return x
print(kernel())
""")
        self.assert_ran_natively(
            self.assert_like_stock([script], EAGER | {"TIERUP_RECORD": str(recording)}))
        shown = self.sandbox.run(
            [BIN / "tierup", "compile", recording, depth, "--function", "kernel"]).stdout
        self.assertEqual(max(map(int, re.findall(r"^function f(\d+) ", shown, re.M))), 6)
