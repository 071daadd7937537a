"""Writes docs/ops.md from the op table: python3 -m tools.op_reference"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "ops.md"

ENTRY = re.compile(
    r"""^//\ (?P<heading>.*)\n(?=TIERUP_OP)
      | ^TIERUP_OP\((?P<name>\w+),\s+"(?P<text>\w+)",\s+"(?P<immediates>[\w ]*)",\s+
        "(?P<operands>[^"]*)",\s+'(?P<result>.)',\s+(?P<flags>[^,]+),
        (?P<documentation>(?:\s+"[^"]*")+)\)""",
    re.MULTILINE | re.VERBOSE)
IMMEDIATE = re.compile(r"""^TIERUP_IMMEDIATE\((\w+), '(.)', \w+,\s+"([^"]*)"\)""", re.MULTILINE)

INTRODUCTION = """# Micro-ops

`python3 -m tools.op_reference` generates this page from `proto/ops.def` and `proto/ops.h`.

Translations and routines are made of these ops. An op's name is `TIERUP_OP_Name` in C and \
`tierup::Opcode::Name` in C++. Errors and dumps use its text, and the wire its code.
"""
COLUMNS = ["Code", "Name", "Text", "Immediates", "Operands", "Result", "Flags", "Meaning"]


def row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(columns: list[str]) -> list[str]:
    return [row(columns), "|" + "---|" * len(columns)]


def notation(ops: str) -> list[str]:
    comment = ops[ops.index("// On the wire"):ops.index("\n\n")]
    return ["## Notation", "", "```", re.sub(r"(?m)^// ?", "", comment), "```"]


def immediates(ops: str) -> list[str]:
    rows = [row([f"`{name}`", f"`{kind}`", meaning])
            for name, kind, meaning in IMMEDIATE.findall(ops)]
    if len(rows) != ops.count("\nTIERUP_IMMEDIATE("):
        raise ValueError("proto/ops.def has an immediate that this generator cannot read")
    return ["", "## Immediates", "", *table(["Name", "Kind", "Meaning"]), *rows]


def numbers(header: str) -> list[str]:
    lines = ["", *table(["Kind", "Its numbers"])]
    for kind in ("Rep", "Width", "ExitKind"):
        body = re.findall(rf"enum class {kind} : \w+ {{([^}}]*)}}", header)[0]
        members = re.findall(r"\w+", re.sub(r"//.*", "", body))
        lines.append(row([kind, ", ".join(f"{n} `{name}`" for n, name in enumerate(members))]))
    return lines


def groups(ops: str) -> list[str]:
    lines: list[str] = []
    code = 0
    for entry in ENTRY.finditer(ops):
        if entry["heading"]:
            title, *remark = re.split(r"(?<=\w)\. ", entry["heading"], maxsplit=1)
            lines += ["", f"## {title}", "", *(f"{text}\n" for text in remark), *table(COLUMNS)]
            continue
        cells = (entry[part] for part in ("name", "text", "immediates", "operands", "result"))
        lines.append(row([
            str(code), *(", ".join(f"`{word}`" for word in cell.split()) for cell in cells),
            ", ".join(re.findall(r"[A-Z]+", entry["flags"])),
            "".join(re.findall(r'"([^"]*)"', entry["documentation"]))]))
        code += 1
    # A row that the pattern skipped would shift every code after it.
    if code != ops.count("\nTIERUP_OP("):
        raise ValueError("proto/ops.def has a row that this generator cannot read")
    return lines


def render() -> str:
    ops, header = ((ROOT / "proto" / name).read_text() for name in ("ops.def", "ops.h"))
    return "\n".join([INTRODUCTION, *notation(ops), *immediates(ops), *numbers(header),
                      *groups(ops), ""])


if __name__ == "__main__":
    PAGE.write_text(render())
