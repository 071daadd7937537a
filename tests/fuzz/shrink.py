"""Makes a failing program smaller, using its indentation to find the statements."""

import itertools
import re
from collections.abc import Callable, Iterator

CONTINUES_STATEMENT = re.compile(r"\s*(end|else|elseif|until|elif|except|finally)\b")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _statement_end(lines: list[str], start: int) -> int:
    end = start + 1
    while end < len(lines) and (
        _indent(lines[end]) > _indent(lines[start])
        or (_indent(lines[end]) == _indent(lines[start]) and CONTINUES_STATEMENT.match(lines[end]))
    ):
        end += 1
    return end


def _groups(line: str) -> Iterator[tuple[int, int]]:
    """The bounds of each expression in parentheses, without the argument lists."""
    opened = []
    for position, char in enumerate(line):
        if char == "(":
            opened.append(position)
        elif char == ")" and opened:
            start = opened.pop()
            if start > 0 and line[start - 1] in " ([{":
                yield start, position + 1


def _simpler_forms(lines: list[str], start: int) -> Iterator[list[str]]:
    """Copies of the program in which the statement at `start` is shorter, the boldest first."""
    if CONTINUES_STATEMENT.match(lines[start]):
        return
    end, line = _statement_end(lines, start), lines[start]
    yield lines[:start] + lines[end:]
    if body := list(itertools.takewhile(
        lambda inner: _indent(inner) > _indent(line), lines[start + 1:end]
    )):
        step = _indent(body[0]) - _indent(line)
        yield lines[:start] + [inner[step:] for inner in body] + lines[end:]
    for left, right in sorted(_groups(line)):
        yield [*lines[:start], f"{line[:left]}1{line[right:]}", *lines[start + 1:]]


def shrink(program: str, still_fails: Callable[[str], bool]) -> str:
    lines = program.splitlines(keepends=True)
    before = None
    while lines != before:
        before = lines
        # Backwards, so that uses go before their definitions.
        for start in reversed(range(len(lines))):
            while start < len(lines) and (simpler := next(
                (form for form in _simpler_forms(lines, start) if still_fails("".join(form))), None
            )) is not None:
                lines = simpler
    return "".join(lines)
