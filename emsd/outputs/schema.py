"""The advice's JSON Schema, generated from its types."""

import msgspec

from emsd.advice import SCHEMA, Advice


def advice_schema() -> bytes:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Advice)}
    schema["$defs"]["Advice"]["properties"]["schema"] = {"const": SCHEMA}
    return msgspec.json.format(msgspec.json.encode(schema))
