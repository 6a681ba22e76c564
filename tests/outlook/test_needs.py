from msgspec.structs import replace

from emsd.outlook.needs import Needs
from emsd.plant import Genset, Mode, Plant, Reserve, Section, Supply
from emsd.signals import Signal
from tests.outlook.ferry import PLANT

DP = replace(PLANT, modes={"dp": Mode(Signal(column="dp"), Reserve.LARGEST_SET)})


def test_sets_are_taken_by_priority_up_to_the_load_limit():
    needs = Needs(PLANT, {}, None)
    assert [needs.lineup(kw) for kw in (0, 405, 406, 811)] == [
        ("DG1",),
        ("DG1",),
        ("DG1", "DG2"),
        ("DG1", "DG2", "DG3"),
    ]
    assert not needs.carry(needs.sets, 1216)


def test_a_small_set_is_left_out_once_a_large_one_must_run():
    plant = Plant(gensets=(Genset("harbour", 100), Genset("main", 1000)))
    assert [Needs(plant, {}, None).lineup(kw) for kw in (50, 500)] == [("harbour",), ("main",)]


def test_every_modes_reserve_is_kept_unless_the_modes_are_named():
    assert Needs(DP, {}, None).lineup(300) == ("DG1", "DG2")
    assert Needs(DP, {}, ()).lineup(300) == ("DG1",)


def test_the_loss_of_a_section_needs_a_set_on_each_side():
    sections = (Section("port", ("DG1", "DG2")), Section("stbd", ("DG3",)))
    plant = replace(PLANT, sections=sections, modes={"dp": Mode(True, Reserve.LARGEST_SECTION)})
    needs = Needs(plant, {}, None)
    assert needs.lineup(300) == ("DG1", "DG3")
    assert list(needs.spare([300] * 4, 4)) == [("DG1", 0, 4), ("DG2", 0, 4)]


def test_a_set_that_is_unavailable_unread_or_derated_is_not_relied_on():
    assert Needs(PLANT, {"DG1.available": 0, "DG2.available": None}, None).lineup(100) == ("DG3",)
    assert Needs(PLANT, {"DG1.available_kw": 200}, None).lineup(300) == ("DG2",)


def test_shore_power_that_may_be_unplugged_does_not_count():
    plugged = replace(PLANT, supplies=(Supply("shore", 500, Signal(column="shore")),))
    assert Needs(plugged, {"shore.online": 1}, None).lineup(100) == ("DG1",)
    assert Needs(replace(PLANT, supplies=(Supply("battery", 500, True),)), {}, None).lineup(100) == ()


def test_a_lull_is_a_service_window_only_if_it_is_long_enough():
    loads_kw = [300, 300, 1000, 300, 300, 300, 1000]
    assert list(Needs(PLANT, {}, None).spare(loads_kw, 3)) == [("DG1", 3, 6), ("DG2", 3, 6), ("DG3", 3, 6)]
