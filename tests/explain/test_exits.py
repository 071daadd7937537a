"""Each exit is listed with what really caused it."""

import re

from tests.clients.support import EAGER, WAITING
from tests.explain.support import EVENT, ExplainTest, field, frames_of, needs_python, section


class ExitTest(ExplainTest):
    suffix: str

    def exits_of(self, source: str, mode: dict[str, str] = EAGER) -> dict[tuple[int, str], int]:
        """The counts, by line and cause."""
        self.record(self.write("program" + self.suffix, source), mode=mode)
        rows = re.findall(r"^ *([\d,]+)  program\.\w+:(\d+) .*\n +(.*)\n",
                          section(self.explain("--top", "100"), "Exits"), re.M)
        return {(int(line), cause): int(count.replace(",", "")) for count, line, cause in rows}

    def assert_cause(self, cause: str, source: str, mode: dict[str, str] = EAGER) -> None:
        """The line that is marked "here" has an exit whose cause starts so."""
        line, = (n for n, text in enumerate(source.split("\n")) if text.endswith(" here"))
        exits = self.exits_of(source, mode)
        self.assertIn((line, cause), [(at, text[:len(cause)]) for at, text in exits], exits)


class Lua(ExitTest):
    suffix = ".lua"

    def test_collection(self) -> None:
        self.assert_cause("A step of the garbage collector was due.", """
            local kept = {}
            for i = 1, 100000 do
              kept[1] = {i} -- here
            end
        """)

    def test_hook(self) -> None:
        self.assert_cause("A debug hook was set.", """
            local masks, last = {"", "l"}, 0
            for i = 1, 3000 do
              debug.sethook(type, masks[1 + i // 3000]); last = i -- here
            end
        """)

    def test_edited_local(self) -> None:
        self.assert_cause("The debug library changed a local", """
            local sum = 0
            for i = 1, 3000 do
              debug.setlocal(1, 1, i); sum = i -- here
            end
        """)

    def test_moved_stack(self) -> None:
        self.assert_cause("Lua's stack was resized during a call", """
            local none, last = {}, 0
            for i = 1, 3000 do
              pcall(table.unpack, none, 1, i // 3000 * 5000); last = i -- here
            end
        """)

    def test_full_stack(self) -> None:
        self.assert_cause("A call needed more room than Lua's stack had.", """
            local function leaf(n) local a, b, c, d, e, f, g, h = n return a end
            local function deep(n)
              local own = leaf(n) -- here
              return n == 0 and 0 or own + deep(n - 1)
            end
            for _ = 1, 300 do deep(2) end
            deep(5000)
        """)

    def test_dropped_code(self) -> None:
        self.assert_cause("Its code was dropped when the global 'scale' was assigned.", """
            scale = 2
            local sum, tables = 0, {{}, _G}
            for i = 1, 3000 do
              pcall(rawset, tables[1 + i // 3000], "scale", 3); sum = sum + scale -- here
            end
        """)

    def test_each_number_of_values_is_counted(self) -> None:
        exits = self.exits_of("""
            local function count(...)
              return math.max(...)
            end
            for _ = 1, 3000 do coroutine.wrap(count)(1) end
            count(1, 2) count(1, 2, 3) count(1, 2)
        """)
        cause = "The '...' had {} values, and the code was compiled for another number."
        self.assertEqual([exits.get((2, cause.format(n))) for n in (2, 3)], [2, 1], exits)

    def test_second_closure(self) -> None:
        self.assert_cause("The read of upvalue 'n' met a second closure of its function", """
            local function adder(n)
              return function(x) return x + n end -- here
            end
            local first = adder(1)
            for i = 1, 30000 do first(i) end
            local second = adder(2)
            for i = 1, 3000 do second(i) end
        """, WAITING)


@needs_python
class Python(ExitTest):
    suffix = ".py"

    def test_a_frame_that_was_taken_over_returns_with_no_exit(self) -> None:
        # With so many turns, the loop gets code of its own, and the function none.
        exits = self.exits_of("""
            def find(values):
                for value in values:
                    if value == 99:
                        return value
            for _ in range(300):
                find(range(100))
        """, WAITING)
        # Exit {count: 128, reason: REASON_HANDOVER}
        self.assertTrue(any(kind == EVENT and field(3, 128) + field(8, 4) in payload
                            for kind, payload in frames_of(self.recording.read_bytes())))
        self.assertEqual(exits, {})
        self.assertIn(" 0 exits", self.explain())

    def test_raise_out_of_a_frame_that_was_taken_over(self) -> None:
        self.assert_cause("KeyError was raised out of a call that began in the interpreter", """
            def find(values):
                for value in values:
                    if value == 99:
                        raise KeyError(value)  # here
            for _ in range(300):
                try:
                    find(range(100))
                except KeyError:
                    pass
        """)

    def test_each_exception_is_counted(self) -> None:
        exits = self.exits_of("""
            def parse(text):
                return float(text)
            for text in ["1"] * 3000 + ["x", None, "y"]:
                try:
                    parse(text)
                except (TypeError, ValueError):
                    pass
        """)
        cause = "{} was raised here, and the profile had shown no exception."
        counts = [exits.get((2, cause.format(name))) for name in ("ValueError", "TypeError")]
        self.assertEqual(counts, [2, 1], exits)

    def test_each_class_is_named_up_to_a_limit(self) -> None:
        # In eager mode, new code would come before the limit.
        exits = self.exits_of("""
            def main(values):
                for value in values:
                    value.size
            values = [type(f"C{n}", (), {"size": 1})() for n in range(31)]
            main(values[:1] * 30000 + values[1:])
        """, WAITING)
        cause = "The read of 'size' was compiled for class C0, and met {}."
        self.assertEqual([exits[3, cause.format(f"class C{n}")] for n in range(1, 17)], [1] * 16)
        self.assertGreater(exits[3, cause.format("others")], 1)
        self.assertEqual(sum(exits.values()), 30)

    def test_collection(self) -> None:
        self.assert_cause("A garbage collection was due.", """
            def main():
                kept = []
                for i in range(100000):  # here
                    kept.append([i])
            main()
        """)

    def test_finalizer(self) -> None:
        self.assert_cause("An object died here that only CPython can free", """
            class Noisy:
                def __del__(self): pass
            def main(values):
                while values:
                    values.pop()  # here
            main([1, Noisy(), *([] for _ in range(3000))])
        """)

    def test_index(self) -> None:
        self.assert_cause("The index was out of range.", """
            def main(values):
                for i in range(3001):
                    values[i]  # here
            try:
                main([0] * 3000)
            except IndexError:
                pass
        """)

    def test_keywords(self) -> None:
        self.assert_cause("The '**' had other keywords to pass on", """
            def target(x=1): return x
            def wrapper(*args, **named):
                return target(*args, **named)  # here
            def main(calls):
                for named in calls:
                    wrapper(**named)
            main([{}] * 3000 + [{"x": 2}])
        """)

    def test_builtin(self) -> None:
        self.assert_cause("The built-in 'abs' met arguments that its native version leaves", """
            def main(values):
                for value in values:
                    abs(value)  # here
            main([1] * 3000 + [1j])
        """)

    def test_dropped_code(self) -> None:
        self.assert_cause("Its code was dropped when the global 'scale' was assigned.", """
            scale = 2
            def main(namespaces):
                for names in namespaces:
                    names.update(scale=scale + 1)  # here
            main([{}] * 3000 + [globals()])
        """)

    def test_a_frame_that_was_looked_at(self) -> None:
        self.assert_cause("A traceback or sys._getframe had looked at the frame", """
            import functools, sys
            def run(call):
                call()
                return 1  # here
            def main(calls):
                for call in calls:
                    run(call)
            main([functools.partial(int)] * 3000 + [functools.partial(sys._getframe)])
        """)

    def test_operator_that_declines(self) -> None:
        self.assert_cause("The operator's method returned NotImplemented.", """
            class Term:
                def __init__(self, answer): self.answer = answer
                def __add__(self, other): return self.answer
            def main(terms):
                for term in terms:
                    term + 1  # here
            try:
                main([Term(None)] * 3000 + [Term(NotImplemented)])
            except TypeError:
                pass
        """)

    def test_tool(self) -> None:
        self.assert_cause("A debugger, a profiler or another tool started", """
            import functools, sys
            def main(calls):
                for call in calls:
                    call()  # here
            main([functools.partial(int)] * 3000 + [functools.partial(sys.setprofile, slice)])
        """)
