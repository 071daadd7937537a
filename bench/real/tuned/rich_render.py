"""Rich lays out a table of countries, a description, and nested data."""

import io

from inputs import iso_list, readmes, report, rounds
from rich.console import Console
from rich.markdown import Markdown
from rich.table import Table

countries = iso_list("3166-1")
description, = readmes("markdown", "httpx")
for _ in rounds(18):
    screen = io.StringIO()
    console = Console(file=screen, width=90, force_terminal=True, color_system="256")
    table = Table("Code", "Name", "Official name")
    for each in countries:
        table.add_row(f"[bold]{each['alpha_2']}", each["name"], each.get("official_name", ""))
    console.print(table, Markdown(description, hyperlinks=False), countries[:60])
    report(screen.getvalue())
