"""Compares the speed of each client, its stock interpreter and its peers."""

import argparse
import dataclasses
import itertools
import os
import shlex
import statistics
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.chart import Bar, Chart
from bench.measure import Cell, Column, columns_of, measure, measure_start_up, stock_column
from bench.suites import CENSUS, CLIFFS, OWN_SUITE, REAL, Program, find_programs, folder
from tools.languages import LANGUAGES, Language

# Stock comes first.
Row = dict[Column, Cell]


class Table:
    """A Markdown table, printed row by row as the results come."""

    def __init__(self, caption: str, labels: Iterable[str], columns: Sequence[Column]) -> None:
        titles = ["program", *(column.title for column in columns)]
        self._widths = [max(map(len, labels)), *(max(len(title), 7) for title in titles[1:])]
        print(f"\n{caption}\n")
        self.add(titles)
        self.add(["-" * self._widths[0], *("-" * (width - 1) + ":" for width in self._widths[1:])])

    def add(self, texts: Sequence[str]) -> None:
        cells = [texts[0].ljust(self._widths[0]), *map(str.rjust, texts[1:], self._widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def stock_of(row: Row) -> Cell:
    return next(iter(row.values()))


def speed_up(row: Row, column: Column) -> float | None:
    if stock_of(row).failure or row[column].failure:
        return None
    if column.is_settled:
        # Noise only ever adds to a CPU time.
        return min(stock_of(row).settled_seconds) / min(row[column].settled_seconds)
    return statistics.median(stock_of(row).seconds) / statistics.median(row[column].seconds)


def is_all_settled(columns: Sequence[Column]) -> bool:
    return bool(columns) and all(column.is_settled for column in columns)


def stock_text(stock: Cell, columns: Sequence[Column]) -> str:
    if not is_all_settled(columns):
        return f"{statistics.median(stock.seconds):.2f} s"
    seconds = min(stock.settled_seconds)
    unit, size = next(
        (each for each in (("ms", 1e-3), ("us", 1e-6)) if seconds >= 10 * each[1]), ("ns", 1e-9))
    return f"{seconds / size:.0f} {unit}"


def speed_texts(row: Row, columns: Sequence[Column]) -> list[str]:
    if stock_of(row).failure:
        return ["fails", *("" for _ in columns)]
    ratios = (speed_up(row, column) for column in columns)
    return [
        stock_text(stock_of(row), columns),
        *(f"{ratio:.2f}x" if ratio else "fails" for ratio in ratios),
    ]


def mean_of(rows: Sequence[Row], column: Column) -> Bar | None:
    ratios = [ratio for row in rows if (ratio := speed_up(row, column))]
    if not ratios:
        return None
    mean = statistics.geometric_mean(ratios)
    text = f"{'*' if len(ratios) < len(rows) else ''}{mean:.2f}x"
    return Bar(column.title, mean, text, is_ours=column.is_client)


def ranking(rows: dict[Program, Row], column: Column) -> list[tuple[float, str]]:
    """The ratio and name of each program that did not fail, from the worst to the best."""
    return sorted((ratio, program.name) for program, row in rows.items()
                  if (ratio := speed_up(row, column)))


def report_speed(
    programs: Sequence[Program], stock: Column, columns: Sequence[Column], runs: int, chart: Chart
) -> dict[Program, Row]:
    families = list(dict.fromkeys(program.family for program in programs))
    labels = [f"worst: {family}" for family in families]
    language = programs[0].language
    time, chosen_by = (
        ("CPU time of one step", "best") if is_all_settled(columns)
        else ("Time" if stock.core is None else "CPU time", "median"))
    table = Table(
        f"{time} of {stock.title}, and how many times as fast the others are "
        f"({chosen_by} of {runs}).",
        [*labels, *(program.name for program in programs)], [stock, *columns])
    rows = {}
    for program in programs:
        rows[program] = measure(program, stock, columns, runs)
        table.add([program.name, *speed_texts(rows[program], columns)])
    for family, label in zip(families, labels):
        chosen = {program: row for program, row in rows.items() if program.family == family}
        means = {column: mean_of(list(chosen.values()), column) for column in columns}
        table.add([f"mean: {family}", "", *(mean.text if mean else "" for mean in means.values())])
        rankings = {column: ranking(chosen, column) for column in columns}
        table.add([label, "", *(
            f"{each[0][1]} {each[0][0]:.2f}x" if each else "" for each in rankings.values())])
        chart.add(f"{language.name.title()}: {family}", [
            dataclasses.replace(mean, text=f"{mean.text}, worst {rankings[column][0][0]:.2f}x")
            for column, mean in means.items() if mean and column.mode != "off"])
    if any(cell.failure for row in rows.values() for cell in row.values()):
        print("\nA mean marked * leaves out the programs that fail.")
    for column in (column for column in columns if column.is_settled):
        slower = [f"{name} {ratio:.2f}x" for ratio, name in ranking(rows, column) if ratio < 1]
        print(f"\nSlower than stock, {column.title}: {', '.join(slower) or 'none'}.")
    return rows


def report_memory(rows: dict[Program, Row], columns: Sequence[Column]) -> None:
    labels = ["program", *(program.name for program in rows)]
    table = Table("Peak memory of the interpreter's process, in MiB.", labels, columns)
    for program, row in rows.items():
        table.add([program.name, *(
            f"{cell.peak_mib:.1f}" if cell.seconds and not cell.failure else ""
            for cell in row.values()
        )])


def daemon_text(cell: Cell) -> str:
    if cell.failure or not cell.daemon_seconds:
        return ""
    first = "" if cell.warming_seconds is None else f"{cell.warming_seconds:.2f}, "
    return f"{first}{statistics.median(cell.daemon_seconds):.2f}"


def report_daemon(rows: dict[Program, Row], columns: Sequence[Column]) -> None:
    if not (columns := [column for column in columns if column.compiles]):
        return
    labels = ["program", *(program.name for program in rows)]
    table = Table(
        "CPU seconds of the daemon and its workers, for one run. Where there are two, "
        "the first is for the run that warmed it, until it was idle.", labels, columns)
    for program, row in rows.items():
        table.add([program.name, *(daemon_text(row[column]) for column in columns)])


def report_start_up(language: Language, columns: Sequence[Column]) -> None:
    interpreters = list(dict.fromkeys(column.interpreter for column in columns))
    times = (
        f"{Path(interpreter).name} {seconds * 1000:.2f} ms"
        for interpreter, seconds in measure_start_up(language, interpreters).items()
    )
    print(f"\nA script that never gets hot: {', '.join(times)}.")


def report_problems(rows: dict[Program, Row]) -> bool:
    """Whether stock or the client failed. A peer's failure is only shown."""
    has_failed = False
    for program, row in rows.items():
        for column, cell in row.items():
            if problem := cell.failure or cell.warning:
                print(f"\n{program.name}, {column.title}:\n{textwrap.indent(problem, '    ')}")
            if cell.failure and (cell is stock_of(row) or column.is_client):
                has_failed = True
    return has_failed


def parse_arguments() -> tuple[list[Program], argparse.Namespace]:
    titles = list(dict.fromkeys(
        column.title for language in LANGUAGES.values() for column in columns_of(language)))
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="programs or kinds to run (default: all)")
    parser.add_argument("--language", choices=LANGUAGES, help="default: each that is built")
    parser.add_argument(
        "--suite", type=Path, action="append", metavar="DIR",
        help="a checkout of Are-We-Fast-Yet or pyperformance, or a folder of programs; may be "
        "repeated (default: bench/programs)")
    parser.add_argument(
        "--census", action="append_const", const=CENSUS, dest="suite",
        help="the suite with a loop for each of Python's constructs and builtin types")
    parser.add_argument(
        "--cliffs", action="append_const", const=CLIFFS, dest="suite",
        help="the suite of programs that tempt a JIT to be slower than stock")
    parser.add_argument(
        "--real", action="append_const", const=REAL, dest="suite",
        help="the suite that drives other people's code, from --packages and --checkouts")
    parser.add_argument(
        "--packages", type=folder, metavar="DIR",
        help="the folder with the Python packages that --real and pyperformance import")
    parser.add_argument(
        "--checkouts", type=folder, metavar="DIR",
        help="the folder with the Lua projects that --real runs")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the means, as SVG")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--columns", type=lambda text: text.split(","), metavar="LIST",
        help=f"default: {','.join(titles)}; for the census, settled")
    parser.add_argument(
        "--daemon", action="append", default=[], metavar="FLAGS",
        help="add a warm column whose daemon has these flags, written as "
        "--daemon='--region-mode hottrace'; may be repeated")
    parser.add_argument(
        "--together", action="store_true",
        help="run the columns at once on one core, and compare CPU times: noise touches all alike")
    parser.add_argument(
        "--wait", action="store_true",
        help="have the clients wait for each reply, so that every run gets the same code")
    options = parser.parse_intermixed_args()

    if options.runs < 1:
        parser.error("--runs must be at least 1")
    for title in set(options.columns or ()) - {"", *titles}:
        parser.error(f"no column is called {title}; there are {', '.join(titles)}")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"{options.chart.parent} is not a folder")
    languages = [
        language for language in LANGUAGES.values()
        if language.is_built and options.language in (None, language.name)]
    programs = []
    for suite in options.suite or [OWN_SUITE]:
        found = [
            each for language in languages for each in find_programs(suite.resolve(), language)]
        if not found:
            parser.error(f"{suite} holds no programs")
        programs += [
            dataclasses.replace(each, packages=options.packages, checkouts=options.checkouts)
            for each in found]
    programs.sort(key=lambda program: program.language.name)
    known = {text.lower() for program in programs for text in (program.name, program.kind)}
    wanted = {name.lower() for name in options.names} or known
    for name in wanted - known:
        parser.error(f"no program or kind is called {name}; there are {', '.join(sorted(known))}")
    return [each for each in programs if {each.name.lower(), each.kind.lower()} & wanted], options


def choose_columns(program: Program, options: argparse.Namespace) -> list[Column]:
    """The columns for this program, and for the others that are sliced as it is."""
    language, slicing = program.language, program.slicing
    is_loop = slicing is not None and not slicing.is_whole_program
    titles = ["settled"] if is_loop and options.columns is None else options.columns
    columns = [
        column for column in columns_of(language)
        if (titles is None or column.title in titles) and (slicing or not column.is_settled)
    ] + [
        Column(flags.lstrip("-"), language.client, warm_daemon_flags=tuple(shlex.split(flags)))
        for flags in dict.fromkeys(options.daemon)
    ]
    return [dataclasses.replace(each, is_settled=True) if is_loop else each for each in columns]


def report(programs: Sequence[Program], options: argparse.Namespace, chart: Chart) -> bool:
    """Whether something failed."""
    language = programs[0].language
    core = max(os.sched_getaffinity(0)) if options.together else None
    stock, *columns = (dataclasses.replace(each, core=core, waits=options.wait)
                       for each in (stock_column(language), *choose_columns(programs[0], options)))
    rows = report_speed(programs, stock, columns, options.runs, chart)
    if not is_all_settled(columns):
        report_daemon(rows, columns)
        report_memory(rows, [stock, *columns])
        if not options.together:
            report_start_up(language, [stock, *columns])
    return report_problems(rows)


def main() -> int:
    programs, options = parse_arguments()
    chart = Chart()
    tables = itertools.groupby(programs, lambda program: (program.language, program.slicing))
    failures = [report(list(chosen), options, chart) for _, chosen in tables]
    if options.chart:
        options.chart.write_text(chart.svg(), encoding="utf-8")
    return 1 if any(failures) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RuntimeError, FileNotFoundError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
