"""What the simulated devices can do wrong."""

from enum import StrEnum

from msgspec import Struct


class Fault(StrEnum):
    LATE = "late"
    SHORT = "short"
    TRUNCATED = "truncated"
    GARBLED = "garbled"
    WRONG_UNIT = "wrong-unit"
    EXCEPTION = "exception"
    SILENT = "silent"
    UNPLUGGED = "unplugged"
    NEEDS_PAUSE = "needs-pause"
    SLOW = "slow"
    GAPS = "gaps"
    SENTINEL = "sentinel"
    NAN = "nan"
    INFINITE = "infinite"
    OUT_OF_RANGE = "out-of-range"
    FROZEN = "frozen"
    TORN = "torn"
    OFF_BY_ONE = "off-by-one"
    WRONG_ORDER = "wrong-order"
    WRONG_TYPE = "wrong-type"
    WRONG_SIGN = "wrong-sign"


DESCRIPTIONS = {
    Fault.LATE: "Each reply is held back until the next request arrives",
    Fault.SHORT: "A well-formed reply has less data than was asked for",
    Fault.TRUNCATED: "The reply breaks off before its end",
    Fault.GARBLED: "Bits are flipped: in the data on RTU, and in the header on TCP, which has no checksum of its own",
    Fault.WRONG_UNIT: "The reply comes from another unit, with other data",
    Fault.EXCEPTION: "The device answers with exception 4",
    Fault.SILENT: "The link is up and the device says nothing; aimed at one device, it is dead on a shared line",
    Fault.UNPLUGGED: "The gateway is off or the USB adapter is out: connections drop, and the port is gone",
    Fault.NEEDS_PAUSE: "A request is ignored if it comes too soon after connecting or after the last reply",
    Fault.SLOW: "Each reply takes seconds",
    Fault.GAPS: "A request that spans an unmapped address gets exception 2",
    Fault.SENTINEL: "The register holds its code for no value",
    Fault.NAN: "The register holds NaN, or its code for no value if it is no float",
    Fault.INFINITE: "The register holds infinity, or its code for no value if it is no float",
    Fault.OUT_OF_RANGE: "The value is past the signal's `max` or `min`, or else a thousand times too large",
    Fault.FROZEN: "The values stop changing, and so does the heartbeat unless one signal is named",
    Fault.TORN: "The value changes after every request, so halves from two requests do not belong together",
    Fault.OFF_BY_ONE: "The value is one address further on",
    Fault.WRONG_ORDER: "The value's words are swapped, or its bytes if it has one word",
    Fault.WRONG_TYPE: "A float is stored as a whole number, and the reverse",
    Fault.WRONG_SIGN: "The value is negated",
}

DEFAULT_SECONDS = {Fault.SLOW: 2.5, Fault.NEEDS_PAUSE: 0.5}


class Injection(Struct, frozen=True):
    """A fault that is in force.

    Unless it is aimed at a device or a signal, a fault of the wire hits every request, `frozen` hits every signal,
    and any other fault of a value hits every power.
    """

    fault: Fault
    device: str | None = None
    signal: str | None = None
    seconds: float = 0.0
