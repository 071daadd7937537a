"""Mistune turns packages' descriptions into HTML."""

import mistune
from inputs import readmes, report, rounds

texts = readmes("markdown", "fastapi", "httpx", "pydantic", "rich", "sqlglot", "typer", "uvicorn")
for _ in rounds(20):
    for text in texts:
        report(mistune.html(text))
