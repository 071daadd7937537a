"""A library's time goes to its package, and to the user's line that called it."""

import re
import signal
from pathlib import Path

from tests.clients.support import EAGER
from tests.explain.support import ExplainTest, field, needs_python, section
from tools.languages import BY_SUFFIX

YOUR_LINES = "Your lines, with the packages that they call"


def rows_of(report: str, heading: str) -> dict[str, tuple[float, str]]:
    """By each row's name or line: its percentage, and the sentences under it."""
    rows = re.findall(r"^ +([\d.]+)%  (.*?)(?:  \| .*)?\n((?: {13}.*\n)*)",
                      section(report, heading), re.M)
    return {name: (float(share), details) for share, name, details in rows}


class PackageTest(ExplainTest):
    suffix = ".lua"
    installed = "share/lua/5.4"
    library = """
        local shapes = {}
        function shapes.double(x) return x * 2 + x % 3 end
        function shapes.each(count, visit)
          for i = 1, count do visit(i) end
        end
        function shapes.total(values)
          local sum = 0
          for i = 1, #values do sum = sum + values[i] end
          return sum
        end
        function shapes.spin(seconds)
          local text, stop = ("ab"):rep(100000), os.clock() + seconds
          repeat text:gsub(".", "%0%0") until os.clock() > stop
        end
        return shapes
    """
    # Line 2 is a function that is inlined, and line 3 makes the run hot.
    prelude = """
        local shapes = dofile("FOLDER/shapes/core.lua")
        local function own(i) return shapes.double(i) end
        for i = 1, 3000 do own(i) end
    """

    def program(self, *lines: str, folder: str = "") -> Path:
        """The lines start at line 4."""
        folder = folder or self.installed
        self.write(f"{folder}/shapes/core{self.suffix}", self.library)
        path = self.write("app" + self.suffix, self.prelude.replace("FOLDER", folder))
        path.write_text(path.read_text() + "".join(f"{line}\n" for line in lines))
        return path

    def line(self, number: int) -> str:
        return f"app{self.suffix}:{number}"


class Lua(PackageTest):
    exits = ("local values = {}; for i = 1, 3000 do values[i] = i end; shapes.total(values)",
             "values[5] = 0.5; shapes.total(values)")
    in_callback = "shapes.each(1, function()\n shapes.spin(0.8) end)"
    in_coroutine = "coroutine.wrap(shapes.spin)(0.8)"
    kill = 'os.execute("kill -KILL $PPID")'
    slow_line = 13

    def test_inlined_code_is_charged_to_its_call(self) -> None:
        self.record(self.program())
        report = self.explain("--top", "100")
        self.assertRegex(rows_of(report, YOUR_LINES)[self.line(2)][1], r"In shapes \(\d+%\)\.")
        packages = rows_of(report, "Packages")
        self.assertIn("your code", packages)
        self.assertIn(f"Most is at shapes/core{self.suffix}:", packages["shapes"][1])
        self.assertIn(f"Called from {self.line(2)} ", packages["shapes"][1])

    def test_an_exit_names_the_line_that_led_to_it(self) -> None:
        self.record(self.program(*self.exits))
        self.assertRegex(section(self.explain("--top", "100"), "Exits"),
                         rf"shapes/core.*\n.*float.*\n +Reached from {self.line(5)} ")

    def assert_most_is_charged_to(self, number: int) -> None:
        report = self.explain()
        name, (share, details) = next(iter(rows_of(report, YOUR_LINES).items()))
        self.assertEqual(name, self.line(number))
        self.assertGreater(share, 50)
        self.assertIn(f"Most is at shapes/core{self.suffix}:{self.slow_line} ", details)
        self.assertRegex(section(report, "Hottest lines"), r"^.*shapes/core.*  \| \S")
        self.assertIn("Most of the run is in packages", section(report, "Findings"))

    def test_samples_are_charged_to_the_innermost_own_line(self) -> None:
        # Neither of the two functions in the library gets warm.
        self.record(self.program(self.in_callback), sample="on")
        self.assert_most_is_charged_to(5)

    def test_samples_in_a_coroutine(self) -> None:
        self.record(self.program(self.in_coroutine), sample="on")
        self.assertGreater(rows_of(self.explain(), YOUR_LINES)[self.line(4)][0], 50)

    def test_a_killed_program_keeps_its_callers(self) -> None:
        result = self.sandbox.run(
            [BY_SUFFIX[self.suffix].client, self.program("shapes.spin(0.8)", self.kill)],
            environment=EAGER | {"TIERUP_RECORD": str(self.recording)})
        self.assertEqual(result.status, -signal.SIGKILL)
        self.assert_most_is_charged_to(4)

    def libraries(self, *options: str) -> set[str]:
        # In eager mode, Python's imports get hot.
        return rows_of(self.explain(*options), "Packages").keys() - {"your code",
                                                                     "the standard library"}

    def test_options_move_the_border(self) -> None:
        self.record(self.program(folder="copies"))
        self.assertEqual(self.libraries(), set())
        self.assertEqual(self.libraries("--library", "./copies/shapes/"), {"shapes"})
        self.assertEqual(self.libraries("--library", "copies"), {"copies"})
        self.assertEqual(self.libraries("--library", "copies", "--own", "shapes"), set())
        self.record(self.program())
        self.assertEqual(self.libraries(), {"shapes"})
        self.assertEqual(self.libraries("--own", "shapes"), set())


@needs_python
class Python(Lua):
    suffix = ".py"
    installed = "env/site-packages"
    library = """
        import hashlib, time
        def double(x): return x * 2 + x % 3
        def each(count, visit):
            for i in range(count): visit()
        def total(values):
            result = 0
            for value in values: result += value
            return result
        def spin(seconds):
            text, stop = b"ab" * 5000000, time.thread_time() + seconds
            while time.thread_time() < stop:
                hashlib.md5(text)  # It lets go of the GIL.
        def steps(seconds):
            yield spin(seconds)
    """
    prelude = """
        import os, sys; sys.path.insert(0, "FOLDER"); from shapes import core as shapes
        def own(i): return shapes.double(i)
        for i in range(3000): own(i)
    """
    exits = ("values = list(range(3000)); shapes.total(values)",
             "values[500] = 0.5; shapes.total(values)")
    in_callback = "shapes.each(1, lambda:\n shapes.spin(0.8))"
    in_coroutine = "next(shapes.steps(0.8))"
    kill = "os.kill(os.getpid(), 9)"
    slow_line = 12

    def test_paths_that_are_not_ascii(self) -> None:
        self.record(self.program("shapes.spin(0.8)", folder="é€𝄞/site-packages"), sample="on")
        self.assert_most_is_charged_to(4)


@needs_python
class Arithmetic(PackageTest):
    def test_known_stacks_give_known_shares(self) -> None:
        self.record(self.write("hot.py", "for i in range(3000): pass"))
        files = (b"/srv/app/views.py", b"/srv/app/env/lib/python3.14/site-packages/web/orm.py",
                 b"/usr/lib/python3.14/json/encoder.py", b"<frozen os>", b"<string>",
                 b"/usr/lib/python3/dist-packages/six.py")
        self.add_samples(1, b"".join(field(7, name) for name in files) + field(8, bytes([0, 7])))
        for count, stack in ((49, [1, 30, 0, 7]), (20, [2, 5, 1, 31, 0, 7]), (10, [3, 1, 0, 9]),
                             (5, [4, 1, 0, 9]), (15, [5, 2])):
            self.add_samples(count, field(8, bytes(stack)))
        for options in [], ["--own", "/srv/app"]:
            report = self.explain(*options)
            self.assertEqual(
                [(name, share) for name, (share, _) in rows_of(report, "Packages").items()],
                [("web", 49), ("the standard library", 30), ("six", 15), ("generated code", 5),
                 ("your code", 1)])
            lines = rows_of(report, YOUR_LINES)
            self.assertEqual([(name, share) for name, (share, _) in lines.items()],
                             [("views.py:7", 70), ("views.py:9", 15)])
            self.assertIn("In web (49%) and the standard library (20%).", lines["views.py:7"][1])
            self.assertIn("For 15%, no line of yours was on the stack.", report)
