import math

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emsd.config.document import read_document
from emsd.errors import InputError
from emsd.signals import Role, Signal, Table, ValueType, role_of


@pytest.fixture
def written(tmp_path):
    def read(keys):
        (tmp_path / "signal.yaml").write_text(f"{{{keys}}}")
        return read_document(tmp_path / "signal.yaml", Signal)

    return read


@pytest.mark.parametrize(
    ("keys", "raw", "value"),
    [
        ("scale: 0.1, offset: -5", 250, 20),
        ("bit: 2", 0b100, 1),
        ("bit: 2", 0b011, 0),
        ("bit: 15, type: int16", -1, 1),
        ("bit: 0, type: uint64", 2**63 + 1, 1),
        ("bit: 2, invert: true", 0b100, 0),
        ("bit: 0", 1.5, None),
        ("invert: true", 0, 1),
        ("equals: 3", 3, 1),
        ("equals: [3, 4]", 5, 0),
        ("equals: 0xFFFF, type: int16", -1, 1),
        ("equals: 3, no_value: 9", 9, None),
        ("no_value: 0x8000, type: int16", -32768, None),
        ("no_value: [-1], type: int64", -1, None),
        ("no_value: 0xFFFFFFFFFFFFFFFF, type: int64", 0, 0),
        ("no_value: -9999, type: float32", -9999.0, None),
        ("no_value: 0x4479C000, type: float32", 999.0, None),
        ("min: 0, max: 100, scale: 0.5", 200, 100),
        ("min: 0, max: 100, scale: 0.5", 201, None),
        ("min: 0, type: int16", -1, None),
        ("type: float32", math.nan, None),
        ("type: float32", -math.inf, None),
        ("type: float64, scale: 1000", 1e308, None),
    ],
)
def test_a_raw_number_becomes_its_value(written, keys, raw, value):
    assert written(f"device: msb, address: 0, {keys}").value(raw) == value


@pytest.mark.parametrize(
    ("name", "keys", "raw", "value"),
    [
        ("load_kw", "type: uint16", 0xFFFF, None),
        ("load_kw", "type: int16", -0x8000, None),
        ("DG1.kw", "type: int32, scale: 0.001", 0x7FFFFFFF, None),
        ("DG1.kw", "type: float32", 3.4028234663852886e38, None),
        ("load_kw", "no_value: []", 0xFFFF, 0xFFFF),
        ("heartbeat", "type: uint16", 0xFFFF, 0xFFFF),
        ("DG1.online", "type: uint16", 1, 1),
        ("DG1.online", "type: uint16", 2, None),
        ("DG1.online", "invert: true", 0xFFFF, None),
        ("DG1.online", "bit: 3", 0xFFFF, 1),
        ("DG1.online", "equals: 0xFFFF", 0xFFFF, 1),
        ("dp.when", "equals: 3", 0xFFFF, None),
        ("drivers.online", "type: uint16", 7, 7),
    ],
)
def test_a_role_brings_its_own_checks(written, name, keys, raw, value):
    assert written(f"device: msb, address: 0, {keys}").guarded(role_of(name)).value(raw) == value


@given(st.floats() | st.integers(-(2**63), 2**64), st.sampled_from([{}, {"bit": 3}, {"equals": 2}, {"invert": True}]))
def test_a_flag_is_zero_one_or_missing(raw, keys):
    whole = Signal("msb", address=0, **keys).guarded(Role.FLAG)
    assert whole.value(raw) in (0, 1, None)


def test_written_keys_override_a_profile_and_survive_a_round_trip(written):
    signal = written("device: msb, profile: eastron-sdm630, table: holding, scale: 1")
    assert (signal.table, signal.address, signal.type, signal.scale) == (Table.HOLDING, 52, ValueType.FLOAT32, 1)
    assert msgspec.json.decode(msgspec.json.encode(signal), type=Signal) == signal


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ("scale: 2", "`device` and `address`"),
        ("device: msb", "`address` is missing"),
        ("address: 1, column: P", "`device` is missing"),
        ("device: msb, profile: acme", "`profile` is 'acme'; the choices are comap"),
        ("device: msb, address: 65535, type: float32", "`address` is 65535"),
        ("device: msb, address: 0, table: coil, type: float32", "`table: coil`"),
        ("device: msb, address: 0, bit: 16", "`bit` is 16"),
        ("device: msb, address: 0, bit: 1, type: float32", "`bit` needs"),
        ("device: msb, address: 0, bit: 1, equals: 2", "`bit` and `equals`"),
        ("device: msb, address: 0, bit: 1, scale: 2", "`scale`"),
        ("device: msb, address: 0, no_value: 0x10000", "`no_value` has 65536"),
        ("device: msb, address: 0, no_value: -1", "`no_value` has -1"),
        ("column: P, equals: []", "`equals` is empty"),
        ("column: P, scale: 0", "`scale` is 0"),
        ("column: P, min: 5, max: 5", "`min` is 5"),
    ],
)
def test_a_mistake_names_its_key(written, keys, named):
    with pytest.raises(InputError, match=named):
        written(keys)
