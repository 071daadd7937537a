"""PyYAML, without its C part, writes and reads the list of countries in Debian's iso-codes."""

import json

from _debian import library, read, rounds

yaml = library("yaml")
countries = json.loads(read("/usr/share/iso-codes/json/iso_3166-1.json"))
for _ in rounds(12):
    text = yaml.dump(countries, Dumper=yaml.SafeDumper)
    print(len(text), yaml.load(text, Loader=yaml.SafeLoader) == countries)
