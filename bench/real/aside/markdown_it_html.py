"""markdown-it-py turns packages' descriptions into HTML."""

from inputs import readmes, report, rounds
from markdown_it import MarkdownIt

texts = readmes("markdown", "fastapi", "httpx", "pydantic", "rich", "sqlglot", "typer", "uvicorn")
parser = MarkdownIt().enable("table")
for _ in rounds(14):
    for text in texts:
        report(parser.render(text))
