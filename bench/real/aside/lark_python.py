"""Lark builds its parser of Python, and parses the source of pyflakes."""

from inputs import report, rounds, sources
from lark import Lark
from lark.indenter import PythonIndenter

parser = Lark.open_from_package(
    "lark", "python.lark", ["grammars"], parser="lalr", postlex=PythonIndenter(),
    start="file_input")
for _ in rounds(4):
    for text in sources("pyflakes/[a-z]*.py"):
        report(parser.parse(text + "\n").pretty())
