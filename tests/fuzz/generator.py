"""Expands the grammar in tests/LANGUAGE/grammar into a program. A seed always gives the same one.

A grammar file is a list of rules. Blank lines and those that start with `#` are ignored.

    == name           Starts a rule.
    [tags] text       Starts one of its alternatives, which may go on over more lines. A tag is a
                      weight, `leaf` (chosen where nesting has to end), `feature` or `!feature`.
                      Each program draws a set of features, and uses the alternatives that fit it.
    $rule             Expands a rule. Alone on a line, it may yield statements.
    $rule*2-5         Alone on a line: from two to five expansions.
    $INT, $SET_INT    A variable in scope of the sort `int`; one that may also be assigned.
    $last, $when      The number of steps that a kernel runs; a step at which it is already hot.
    @a                A new name, the same throughout the alternative.
    = @a text         Makes @a stand for one expansion of the text.
    + sort @a @b      Puts variables in scope, until the indentation drops below this line's.
    + fixed sort @a   The same, for variables that no other rule may assign.
"""

import functools
import random
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from tools.languages import Language
from tools.sandbox import ROOT

# How deeply expressions and statements nest before only leaves are chosen.
EXPRESSION_DEPTH = 3
STATEMENT_DEPTH = 2
# Eager mode has compiled a kernel by this step.
FIRST_HOT_STEP = 25


@dataclass
class Alternative:
    weight: int = 1
    is_leaf: bool = False
    features: set[str] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Variable:
    name: str
    sort: str
    is_fixed: bool
    indent: int


@functools.cache
def grammar(language: Language) -> dict[str, list[Alternative]]:
    rules: dict[str, list[Alternative]] = {}
    for file in sorted((ROOT / "tests" / language.name / "grammar").glob("*.txt")):
        for line in file.read_text().splitlines():
            if line.startswith("== "):
                alternatives = rules.setdefault(line[3:], [])
            elif start := re.fullmatch(r"\[([\w !]*)\] ?(.*)", line):
                alternatives.append(_parse_tags(start[1].split()))
                alternatives[-1].lines = [start[2]] if start[2] else []
            elif line and not line.startswith("#"):
                alternatives[-1].lines.append(line)
    return rules


def _parse_tags(tags: list[str]) -> Alternative:
    return Alternative(
        weight=next((int(tag) for tag in tags if tag.isdigit()), 1),
        is_leaf="leaf" in tags,
        features={tag for tag in tags if tag != "leaf" and not tag.isdigit()})


class _Generator:
    def __init__(self, language: Language, seed: int, without: Collection[str]) -> None:
        self._rules = grammar(language)
        self._random = random.Random(seed)
        # With few features, a loop has no calls and the optimizer can do its most. With many, the
        # features meet each other.
        share = self._random.choice((0.15, 0.3, 0.5, 0.8))
        known = {name for rule in self._rules.values() for each in rule for name in each.features}
        self._features = {
            name if self._random.random() < share and name not in without else f"!{name}"
            for name in sorted(known) if not name.startswith("!")
        }
        self._last_step = self._random.randint(60, 200)
        self._scope: list[Variable] = []
        self._names_used = 0
        self.lines: list[str] = []

    def emit(self, rule: str, indent: int, depth: int) -> None:
        """Adds the lines of a rule. `depth` counts the enclosing rules that have leaves."""
        alternative = self._choose(rule, depth >= STATEMENT_DEPTH)
        depth += any(each.is_leaf for each in self._rules[rule])
        names: dict[str, str] = {}
        for line in alternative.lines:
            text = line.lstrip()
            column = indent + len(line) - len(text)
            self._scope = [variable for variable in self._scope if variable.indent <= column]
            if binding := re.fullmatch(r"= @(\w+) (.*)", text):
                names[binding[1]] = self._fill(binding[2], names, 0)
            elif declared := re.fullmatch(r"\+ (fixed )?(\w+) (.*)", text):
                self._scope += [
                    Variable(name, declared[2], bool(declared[1]), column)
                    for name in self._fill(declared[3], names, 0).split()
                ]
            elif nested := re.fullmatch(r"\$([a-z_]+)(?:\*(\d+)-(\d+))?", text):
                for _ in range(self._random.randint(int(nested[2] or 1), int(nested[3] or 1))):
                    self.emit(nested[1], column, depth)
            else:
                self.lines.append(" " * column + self._fill(text, names, 0))

    def _choose(self, rule: str, wants_leaf: bool) -> Alternative:
        allowed = [each for each in self._rules[rule] if each.features <= self._features]
        if wants_leaf:
            allowed = [each for each in allowed if each.is_leaf] or allowed
        return self._random.choices(allowed, [each.weight for each in allowed])[0]

    def _fill(self, text: str, names: dict[str, str], depth: int) -> str:
        def replace(match: re.Match[str]) -> str:
            sigil, word = match.groups()
            if sigil == "$":
                return self._expression(word, depth)
            if word not in names:
                self._names_used += 1
                names[word] = f"{word}_{self._names_used}"
            return names[word]

        return re.sub(r"([$@])([A-Za-z_]+)", replace, text)

    def _expression(self, rule: str, depth: int) -> str:
        if rule == "last":
            return str(self._last_step)
        if rule == "when":
            return str(self._random.randint(FIRST_HOT_STEP, self._last_step - 5))
        if rule.isupper():
            return self._variable(rule.removeprefix("SET_").lower(), rule.startswith("SET_"))
        [text] = self._choose(rule, self._random.random() < depth / EXPRESSION_DEPTH).lines
        return self._fill(text, {}, depth + 1)

    def _variable(self, sort: str, is_assigned: bool) -> str:
        names = [
            variable.name for variable in self._scope
            if variable.sort == sort and not (is_assigned and variable.is_fixed)
        ]
        # The innermost are the likeliest, so that values flow from one statement to the next.
        return self._random.choices(names, range(1, len(names) + 1))[0]


def generate(language: Language, seed: int, without: Collection[str] = ()) -> str:
    """`without` names the features that the program may not draw."""
    generator = _Generator(language, seed, without)
    generator.emit("program", 0, 0)
    return "\n".join([f"{language.comment} seed {seed}", *generator.lines, ""])


def twin_of(program: str, seed: int) -> str:
    """The program after a few edits, which move no line. It may fail, or never end."""
    edits = ((r" \* ", " + "), (" < ", " <= "), (r"\.x\b", ".y"), (r"\.y\b", ".x"), (r"\.0\b", ""))
    chance = random.Random(seed)
    for old, new in chance.choices(edits, k=8):
        if places := list(re.finditer(old, program)):
            place = chance.choice(places)
            program = program[:place.start()] + new + program[place.end():]
    return program
