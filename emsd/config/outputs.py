"""The configuration's `outputs`. Each is off unless it is named."""

from pathlib import Path

from msgspec import Struct


class Outputs(Struct, frozen=True):
    jsonl: Path | None = None
    http: str | None = None
    modbus: str | None = None
