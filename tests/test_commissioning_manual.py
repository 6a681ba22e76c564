from msgspec import structs

from emsd.config.devices import URL_FORMS, Device, Parity
from emsd.profiles import PROFILES
from emsd.signals import Order, Signal, Table, ValueType
from tests.manual import assert_generated, table

PAGE = "commissioning.md"


def choices(kind):
    return ", ".join(f"`{member}`" for member in kind)


DEVICE_KEYS = {
    "url": URL_FORMS,
    "unit": "The device's Modbus address",
    "timeout_s": "The longest wait for a connection or a reply. The end of the poll cuts it short",
    "connect_pause_s": "A pause between connecting and the first request",
    "request_pause_s": "A silence on the link before each request",
    "max_gap": "The most unmapped registers that a merged request may span; 16 times as many bits",
    "max_registers": "The most registers in a merged request; 16 times as many bits. 1 merges no registers",
    "baud": "The serial port's speed",
    "parity": choices(Parity),
    "stop_bits": "1 or 2",
}
SIGNAL_KEYS = {
    "device": "One of the `devices`",
    "table": choices(Table),
    "address": "Zero-based: a manual's 40001 is holding register 0",
    "type": choices(ValueType),
    "order": f"{choices(Order)}: the bytes on the wire, A being the highest. Other widths swap words and bytes alike",
    "bit": "Makes a flag of one bit; 0 is the lowest",
    "scale": "The value is the raw number × `scale` + `offset`. Powers must come out in kW",
    "offset": "See `scale`",
    "column": "Where a recorded log has this signal",
    "no_value": "A raw whole number, or a list, that means no value. Hexadecimal gives the bits",
    "min": "The lowest plausible value, after scaling",
    "max": "The highest plausible value, after scaling",
    "equals": "Makes a flag that is set while the raw number is this one, or one in this list",
    "invert": "Turns a flag round",
    "profile": "Supplies `table`, `address`, `type`, `scale` and `no_value`",
}


def key_table(example, meanings, required):
    def default(key, value):
        return "" if key in required or value is None else f"`{str(value).replace('False', 'false')}`"

    rows = [(f"`{key}`", default(key, value), meanings[key]) for key, value in structs.asdict(example).items()]
    return table(("Key", "Default", "Meaning"), rows)


def test_the_manual_lists_every_key():
    assert_generated(PAGE, "device keys", key_table(Device("tcp://localhost"), DEVICE_KEYS, {"url"}))
    assert_generated(PAGE, "signal keys", key_table(Signal(column="P"), SIGNAL_KEYS, {"column"}))


def test_the_manual_lists_every_profile():
    def codes(profile):
        return " to ".join(f"0x{code:X}" for code in sorted({*profile.no_value[:1], *profile.no_value[-1:]}))

    rows = [
        (f"`{name}`", each.title, each.table, each.address, each.type, f"{each.scale:g}", each.no_value and codes(each))
        for name, each in PROFILES.items()
    ]
    header = ("Profile", "Device", "Table", "Address", "Type", "Scale", "No value")
    assert_generated(PAGE, "profiles", table(header, [[cell or "" for cell in row] for row in rows]))
