"""Markdown formats the GPL, Pygments highlights PyYAML's scanner, and Jinja makes the page."""

import zlib

from _debian import FOLDER, library, read, rounds

PAGE = """{% for line in code.splitlines() %}<li id="{{ loop.index }}">{{ line|trim }}
{% endfor %}{{ prose|wordwrap(60) }}"""

template = library("jinja2").Template(PAGE)
lexer = library("pygments.lexers.python").PythonLexer()
formatter = library("pygments.formatters.html").HtmlFormatter()
for _ in rounds(10):
    page = template.render(
        prose=library("markdown").markdown(read("/usr/share/common-licenses/GPL-3")),
        code=library("pygments").highlight(read(f"{FOLDER}/yaml/scanner.py"), lexer, formatter))
    print(len(page), zlib.crc32(page.encode()))
