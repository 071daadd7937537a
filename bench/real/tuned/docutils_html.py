"""Docutils turns packages' descriptions into HTML."""

from docutils.core import publish_string
from inputs import readmes, report, rounds

texts = readmes(
    "x-rst", "docutils", "jsonschema", "mpmath", "networkx", "pyparsing", "sqlalchemy")
for _ in rounds(12):
    for text in texts:
        report(publish_string(text, writer="html5", settings_overrides={"report_level": 5}))
