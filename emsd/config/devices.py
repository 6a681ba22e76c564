"""The configuration's `devices`."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

MODBUS_PORT = 502
URL_FORMS = "tcp://HOST:PORT, rtu+tcp://HOST:PORT or rtu:///dev/ttyUSB0"

Pause = Annotated[float, Meta(ge=0, le=60)]


class Transport(StrEnum):
    TCP = "tcp"
    RTU = "rtu"
    RTU_OVER_TCP = "rtu+tcp"


class Parity(StrEnum):
    NONE = "none"
    EVEN = "even"
    ODD = "odd"


class Endpoint(Struct, frozen=True):
    """One connection or serial line. `place` is a host, or a serial port's path."""

    transport: Transport
    place: str
    port: int = 0


def parse_url(url: str) -> Endpoint:
    scheme, _, rest = url.partition("://")
    if scheme.lower() == Transport.RTU and re.fullmatch(r"/[^?#]*[^?#/]", rest):
        return Endpoint(Transport.RTU, rest)
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", MODBUS_PORT if parts.port is None else parts.port
        if parts.scheme != Transport.RTU and port and re.fullmatch(r"[^\s/?#@]+/?", rest) and host.encode("idna"):
            return Endpoint(Transport(parts.scheme), host, port)
    except ValueError:
        pass
    advice = ", with settings such as `baud` and `unit` as keys of their own" if "?" in url else ""
    raise ValueError(f"`url` is {url!r}; expected {URL_FORMS}{advice}")


class Device(Struct, frozen=True):
    url: str
    unit: Annotated[int, Meta(ge=0, le=255)] = 1
    timeout_s: Annotated[float, Meta(gt=0, le=60)] = 4.0
    connect_pause_s: Pause = 0.0
    request_pause_s: Pause = 0.0
    max_gap: Annotated[int, Meta(ge=0, le=123)] = 16
    max_registers: Annotated[int, Meta(ge=1, le=125)] = 125
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 9600
    parity: Parity = Parity.NONE
    stop_bits: Annotated[int, Meta(ge=1, le=2)] = 1

    def __post_init__(self) -> None:
        transport = self.endpoint.transport
        if transport is not Transport.TCP and self.unit == 0:
            raise ValueError("`unit` is 0, which on a serial line is the broadcast that no device answers")
        if transport is not Transport.RTU and self.line_settings != (9600, Parity.NONE, 1):
            raise ValueError("`baud`, `parity` and `stop_bits` apply to an rtu:// port; set a gateway's line in it")

    @property
    def endpoint(self) -> Endpoint:
        return parse_url(self.url)

    @property
    def line_settings(self) -> tuple[int, Parity, int]:
        return self.baud, self.parity, self.stop_bits


def device_faults(devices: Mapping[str, Device]) -> Iterator[str]:
    """Checks that span several devices, as "key: problem"."""
    first_on: dict[Endpoint, str] = {}
    for name, device in devices.items():
        first = first_on.setdefault(device.endpoint, name)
        if device.line_settings != devices[first].line_settings:
            yield f"devices.{name}: shares its line with {first}, so `baud`, `parity` and `stop_bits` must be the same"
