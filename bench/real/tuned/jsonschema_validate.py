"""jsonschema checks the ISO code lists against their schemas."""

import json

from inputs import ISO_CODES, read, report, rounds
from jsonschema import Draft4Validator

for _ in rounds(7):
    for name in ("639-3", "3166-1", "3166-2", "4217"):
        schema = json.loads(read(ISO_CODES / f"schema-{name}.json"))
        Draft4Validator.check_schema(schema)
        data = json.loads(read(ISO_CODES / f"iso_{name}.json"))
        report([error.message for error in Draft4Validator(schema).iter_errors(data)])
