"""TOML Kit writes the ISO lists of countries and currencies, and reads them back."""

import tomlkit
from inputs import iso_list, report, rounds

lists = [{name: iso_list(name)} for name in ("3166-1", "4217")]
for _ in rounds(12):
    for data in lists:
        report(tomlkit.parse(tomlkit.dumps(data)).unwrap())
