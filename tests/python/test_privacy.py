"""No string of a program, and no number that it computes, reaches the daemon."""

from tests.clients.privacy import PrivacyTest
from tools.languages import PYTHON

LOOP = "n = 0\nfor i in range(60000): n += i % 7\nprint(n)\n"
SECRETS = 'import os\ntoken, pin = os.environ["TOKEN"], int(os.environ["PIN"])\n'


def calling(expression: str, before: str = "") -> str:
    return (f"{SECRETS}{before}\ndef f(i):\n    return {expression}\n"
            "def main():\n    n = 0\n    for i in range(60000): n += f(i)\n    return n\n"
            "print(main())\n")


class PythonPrivacyTest(PrivacyTest):
    language = PYTHON


class Code(PythonPrivacyTest):
    def test_text_given_to_exec(self) -> None:
        self.assert_private(SECRETS + f"exec(f'key = {{token!r}}\\n' + {LOOP!r})")

    def test_file_names_that_are_not_files(self) -> None:
        for name in ("token", "f'<{token}>'", "f'./{token}.py'", "f'<frozen {token}>'"):
            with self.subTest(name):
                self.assert_private(SECRETS + f"exec(compile({LOOP!r}, {name}, 'exec'))")

    def test_name_of_a_generated_function(self) -> None:
        self.assert_private(calling(
            "g(i)", "exec(f'def {token}(i): return i + 1')\ng = globals()[token]"))

    def test_name_given_to_a_function_in_a_file(self) -> None:
        self.assert_private_and_warm(calling(
            "g(i)", "def g(i): return i + 1\ng.__qualname__ = g.__module__ = token"))

    def test_files_and_their_functions_are_named(self) -> None:
        self.assert_private(calling("i"))
        self.assertRegex(self.log, r"/program\.py:\d+ main")
        self.assert_private("import os\nlist(map(os.path.isabs, 'a' * 60000))")
        self.assertRegex(self.log, r"/posixpath\.py:\d+ isabs")

    def test_command_line(self) -> None:
        self.assert_private(arguments=["-c", "key = 'SECRET'\n" + LOOP])

    def test_arguments(self) -> None:
        self.assert_private(LOOP, ["program.py", "SECRET"])

    def test_standard_input(self) -> None:
        self.assert_private(arguments=["-"], stdin="key = 'SECRET'\n" + LOOP)


class Strings(PythonPrivacyTest):
    def test_literals_and_names_in_the_source(self) -> None:
        self.assert_private_and_warm(calling(
            "SECRET_global.SECRET_field + (str(i) == 'SECRET') + {'SECRET': 1}['SECRET']",
            "class Box: pass\nSECRET_global = Box()\nSECRET_global.SECRET_field = 1"))

    def test_key_on_the_way_to_a_function(self) -> None:
        self.assert_private(calling("routes[token](i)", "routes = {token: lambda i: i % 3}"))

    def test_global_named_at_run_time(self) -> None:
        self.assert_private(calling(
            "routes[0](i)", "routes = [lambda i: i % 3]\nglobals()[token] = routes[0]"))

    def test_class_named_at_run_time(self) -> None:
        self.assert_private(calling(
            "item.size()", "item = type(token, (), {'size': lambda self: 2})()\n"
                           "globals()[token] = type(item)"))

    def test_classes_and_generated_methods_are_found_with_no_name(self) -> None:
        self.assert_private_and_warm(calling("A(i).x + B(i).y + c.x + d.y + e.z", """
from collections import namedtuple
from dataclasses import dataclass
@dataclass
class A: x: int
@dataclass
class B: y: int
c, d = namedtuple(token, "x y")(1, 2), namedtuple(token, "y x")(3, 4)
class SECRET: z = 5
e = SECRET()
"""))

    def test_module_named_at_run_time(self) -> None:
        self.assert_private(calling(
            "module.g(i)", "import sys\nmodule = sys.modules[token] = type(sys)(token)\n"
                           "exec('def g(i): return i + 1', vars(module))"))

    def test_attribute_named_at_run_time(self) -> None:
        self.assert_private(calling(
            "getattr(item, token) + item.other",
            "class Box: pass\nitem = Box()\nsetattr(item, token, 1)\nitem.other = 2"))

    def test_keyword_named_at_run_time(self) -> None:
        self.assert_private(calling("g(**{token: i})", "def g(**named): return len(named)"))

    def test_value_of_a_global(self) -> None:
        self.assert_private_and_warm(calling("(str(i) == token) + len(token)"))


class Numbers(PythonPrivacyTest):
    def test_integer(self) -> None:
        self.assert_private_and_warm(calling("(i ^ pin) + (i < pin)"))

    def test_small_integer(self) -> None:
        self.assert_private_and_warm(calling("i % small + (i ^ small)", "small = pin % 100"))

    def test_slice(self) -> None:
        self.assert_private_and_warm(calling(
            "len('ab'[part] + 'ab'[Config.part])",
            "class Config: part = slice(pin)\npart = slice(pin)"))

    def test_float(self) -> None:
        self.assert_private_and_warm(calling("i * rate + i / rate", "rate = pin / 7"))

    def test_divisor(self) -> None:
        self.assert_private_and_warm(calling("i * i % pin + i * i // pin"))

    def test_default_cell_and_class_attribute(self) -> None:
        self.assert_private(calling(
            "g(i) + Config.rate",
            "class Config: rate = pin / 3\n"
            "g = (lambda cell: lambda i, default=pin / 5: i * cell + default)(pin / 7)"))
