"""Pyflakes checks the source of Django's database layer."""

import io

from inputs import report, rounds, sources
from pyflakes.api import check
from pyflakes.reporter import Reporter

texts = sources("django/db/models/**/*.py")
for _ in rounds(3):
    findings = io.StringIO()
    for text in texts:
        check(text, "source.py", Reporter(findings, findings))
    report(findings.getvalue())
