"""pyparsing reads the ISO code lists with a grammar of JSON."""

import pyparsing as p
from inputs import ISO_CODES, read, report, rounds

value = p.Forward()
string = p.dbl_quoted_string().set_parse_action(p.remove_quotes)
member = p.Group(string + p.Suppress(":") + value)
record = p.Dict(p.Suppress("{") + p.Opt(p.DelimitedList(member)) + p.Suppress("}"))
array = p.Group(p.Suppress("[") + p.Opt(p.DelimitedList(value)) + p.Suppress("]"))
value <<= p.common.number() | p.one_of("true false null") | array | p.Group(record) | string
for _ in rounds(7):
    for name in ("639-2", "3166-1", "4217", "15924"):
        report(value.parse_string(read(ISO_CODES / f"iso_{name}.json"), parse_all=True).as_list())
