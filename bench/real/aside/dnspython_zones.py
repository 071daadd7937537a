"""dnspython reads a zone with a host for each country, and encodes and decodes an answer each."""

import dns.message
import dns.zone
from inputs import iso_list, report, rounds

lines = ["$TTL 3600", "@ SOA ns admin 1 7200 900 1209600 300", "@ NS ns"]
for each in iso_list("3166-1"):
    name, number = each["alpha_3"], int(each["numeric"])
    lines += [f"{name} A 192.0.2.{number % 256}", f"{name} AAAA 2001:db8::{number}",
              f"{name} MX 10 mail.{name}", f'{name} TXT "{each["name"]}"']
for _ in rounds(8):
    zone = dns.zone.from_text("\n".join(lines), "example.org", relativize=False)
    for name, records in zone.iterate_rdatasets():
        answer = dns.message.make_response(dns.message.make_query(name, records.rdtype, id=1))
        answer.answer.append(zone.find_rrset(name, records.rdtype))
        report(dns.message.from_wire(answer.to_wire()).to_text())
