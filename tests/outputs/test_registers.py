import csv
import io
import math
import struct

import pytest
from click.testing import CliRunner
from msgspec import structs

from emsd.cli import main
from emsd.outputs.registers import (
    CODES,
    GENSET,
    GENSET_SLOTS,
    HEADER,
    REGISTERS,
    SECTION,
    SECTION_SLOTS,
    register_image,
    register_rows,
)
from tests.manual import assert_generated, table
from tests.outputs.plants import Watch, largest_plant, one_section, two_sections

NONE, HOLD, START = 0, 1, 2


class Registers:
    """Read by literal addresses, as a PLC does: a change to the map must fail here."""

    def __init__(self, advice, plant):
        self.image = register_image(advice, plant, period_s=10, valid_s=30)

    def words(self, address, count):
        return list(struct.unpack_from(f">{count}H", self.image, 2 * address))

    def floats(self, address, count):
        return list(struct.unpack_from(f">{count}f", self.image, 2 * address))


def test_a_start_hint_stands_at_its_fixed_addresses():
    plant = one_section()
    _, advice = Watch(plant).read(850)
    registers, forecast = Registers(advice, plant), advice.sections[0].forecast
    assert registers.words(0, 6) == [1, 1, 1, 30, 0, 0]
    assert registers.floats(6, 1) == [10]
    assert registers.words(8, 2) == [1, 3]
    assert registers.words(10, 10) == [2, START, 4, 1, 1, 0, 0, 0, 0, 0]
    assert registers.words(50, 8) == [HOLD, 1, HOLD, 1, START, 1, 0, 0]
    assert [registers.words(address, 2) for address in (200, 220)] == [[1, 1], [1, 3]]
    assert registers.floats(1002, 3) == [850, 900, 810]
    assert registers.floats(1102, 30) == pytest.approx(forecast.p10)
    assert registers.floats(1902, 30) == pytest.approx(forecast.p90)


def test_slots_stay_put_when_a_tie_moves():
    plant = two_sections()
    watch = Watch(plant)
    apart = Registers(watch.read(100, 440)[1], plant)
    assert apart.words(50, 8)[::2] == [HOLD, HOLD, HOLD, START]
    assert [apart.floats(address, 1) for address in (1002, 2002)] == [[100], [440]]
    assert [apart.words(address, 1) for address in (14, 19)] == [[1], [2]]
    joined = Registers(watch.read(100, 440, tied=True)[1], plant)
    assert [joined.floats(address, 1) for address in (1002, 2002)] == [[540], [540]]
    assert joined.words(10, 5) == joined.words(15, 5)
    assert joined.words(19, 1) == [1]


def test_a_missing_load_is_no_number_and_gives_no_hint():
    plant = one_section()
    registers = Registers(Watch(plant).read_nothing()[1], plant)
    assert registers.words(10, 4) == [4, NONE, 1, 0]
    assert registers.words(50, 6) == [0] * 6
    assert all(math.isnan(kw) for kw in registers.floats(1002, 1) + registers.floats(1502, 30))


def test_a_load_beyond_float32_spoils_no_other_register():
    plant = one_section()
    registers = Registers(Watch(plant).read(1e200)[1], plant)
    assert math.isnan(registers.floats(1002, 1)[0])
    assert registers.floats(1004, 1) == [900]


@pytest.mark.parametrize("steps", [12, 90])
def test_another_horizon_keeps_to_its_registers(steps):
    plant = one_section()
    _, advice = Watch(plant).read(500)
    bus = advice.sections[0]
    bus = structs.replace(bus, forecast=structs.replace(bus.forecast, p50=[7.0] * steps))
    registers = Registers(structs.replace(advice, sections=(bus,)), plant)
    assert registers.floats(1502, 31) == pytest.approx([*([7] * steps + [math.nan] * 30)[:30], 0], nan_ok=True)


def test_the_heartbeat_wraps_without_passing_zero():
    plant = one_section()
    _, advice = Watch(plant).read(500)
    ticks = (65533, 65534, 65535, 65536, 2**32)
    beats = [Registers(structs.replace(advice, sequence=tick), plant).words(0, 1)[0] for tick in ticks]
    assert beats == [65534, 65535, 1, 2, 2]


def test_the_largest_plant_fits_with_no_overlap_and_all_its_hints_in_one_read():
    rows = register_rows([""] * SECTION_SLOTS, [""] * GENSET_SLOTS)
    used = [address for row in rows for address in range(row.address, row.address + row.registers)]
    assert len(used) == len(set(used))
    assert max(used) < REGISTERS
    assert max(row.address for row in rows if row.tag.endswith(("action", "keep_running"))) < 125
    plant = largest_plant()
    registers = Registers(Watch(plant).read(*[100] * 7, 440, online=("DG29", "DG30", "DG31"))[1], plant)
    assert len(registers.image) == 2 * REGISTERS
    assert registers.floats(8002, 2) == [440, 1350]
    assert registers.words(110, 4)[::2] == [HOLD, HOLD]


def test_the_csv_names_the_plants_parts_as_text(tmp_path):
    (tmp_path / "emsd.yaml").write_text("gensets: [{name: '=1+1', rated_kw: 9}, {name: 'Å, \"aft\"', rated_kw: 9}]")
    result = CliRunner().invoke(main, ["registers", "--config", str(tmp_path / "emsd.yaml")])
    rows = {row["tag"]: (row["address"], row["part"]) for row in csv.DictReader(io.StringIO(result.stdout))}
    assert rows["genset1_action"] == ("50", "'=1+1")
    assert rows["genset2_action"] == ("52", 'Å, "aft"')
    assert "genset3_action" not in rows
    assert "112,1,uint16,genset32_action," in CliRunner().invoke(main, ["registers"]).stdout


@pytest.mark.parametrize(("name", "fields"), [("header", HEADER), ("section", SECTION), ("genset", GENSET)])
def test_the_manual_has_the_map(name, fields):
    rows = [
        (
            f"{field.address} + {field.stride} n" if field.stride else field.address,
            f"`{field.name}`",
            field.type if field.values == 1 else f"{field.values} × {field.type}",
            field.meaning,
        )
        for field in fields
    ]
    assert_generated("registers.md", name, table(["Address", "Name", "Type", "Meaning"], rows))


def test_the_manual_has_the_codes():
    rows = [(kind, ", ".join(f"{code} `{name}`" for name, code in codes.items())) for kind, codes in CODES.items()]
    assert_generated("registers.md", "codes", table(["Register", "Codes"], rows))
