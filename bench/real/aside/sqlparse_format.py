"""sqlparse formats the queries that Django's database backends hold."""

import re

import sqlparse
from inputs import report, rounds, sources

queries = [query for text in sources("django/db/backends/*/*.py")
           for query in re.findall(r'"""\s*(SELECT.*?)"""', text, re.DOTALL)]
for _ in rounds(10):
    for query in queries:
        report(sqlparse.format(query, reindent=True, keyword_case="lower"))
