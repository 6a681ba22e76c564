import json
import math
from datetime import timedelta

import numpy as np
import pytest

from emsd.advice import Action, Reason, Status
from emsd.advisor import Advisor
from emsd.plant import Plant, Section, Tie
from emsd.snapshot import Snapshot
from emsd.state import StateError
from tests.sea import MAPPED, MIDNIGHT, Vessel, gensets, plant, starts


def test_the_advice_has_the_published_form():
    ship = Vessel(plant(450, 450))
    ship.tick({"load_kw": 200}), ship.tick({"load_kw": 212.3456789})
    first, second = (json.loads(advice.to_json()) for advice in ship.said)
    assert first["sections"][0]["smoothed"] is None
    assert (second["schema"], second["sequence"]) == (1, 1)
    assert (second["time"], second["valid_until"]) == ("2027-01-01T00:00:10Z", "2027-01-01T00:00:40Z")
    (bus,) = second["sections"]
    assert (bus["name"], bus["status"], bus["load_kw"], bus["capacity_kw"]) == ("main", "warming_up", 212.346, 450)
    assert bus["smoothed"] == {"time": "2027-01-01T00:00:00Z", "kw": 200, "replaced": False}
    deciles = np.array([bus["forecast"][f"p{p}"] for p in range(10, 100, 10)])
    assert deciles.shape == (9, 30)
    assert all(kw == float(f"{kw:.6g}") for kw in deciles.flat)


@pytest.mark.parametrize("unread", [None, math.nan, math.inf])
def test_a_load_that_was_not_read_is_no_data_and_not_the_last_value(unread):
    ship = Vessel(plant(450, 450))
    ship.sail(200, minutes=6)
    bus = ship.tick({"load_kw": 200}, wrong={"load_kw": unread})
    assert (bus.status, bus.load_kw, bus.forecast, bus.hint.action) == (Status.NO_DATA, None, None, Action.NONE)
    assert not bus.keep_running
    assert ship.sail(200, minutes=0)[0].status is Status.OK


@pytest.mark.parametrize("load_kw", [65535, -500, 1e-30])
def test_an_implausible_load_starts_nothing_now_or_later(load_kw):
    ship = Vessel(plant(450, 450))
    ship.sail(200, minutes=6)
    bus = ship.tick({"load_kw": 200}, wrong={"load_kw": load_kw})
    assert (bus.status, bus.hint.reason) == (Status.DEGRADED, Reason.DOUBTFUL_DATA)
    assert starts(ship.sail(200, minutes=3)) == []


def test_a_heartbeat_tells_a_steady_load_from_a_frozen_one():
    ship = Vessel(plant(450, 450, heartbeat=MAPPED))
    assert [ship.tick({"load_kw": 200, "heartbeat": beat}) for beat in range(40)][-1].status is Status.OK
    assert [ship.tick({"load_kw": 200, "heartbeat": 40}) for _ in range(4)][-1].faults == (
        "the heartbeat stands still",
    )


def test_a_breaker_that_disagrees_with_its_set_degrades_the_section():
    ship = Vessel(Plant(gensets=gensets(450, 450, online=MAPPED, kw=MAPPED)))
    bus = ship.sail(200, minutes=0, wrong={"DG2.kw": 100})[0]
    assert (bus.status, bus.faults) == (Status.DEGRADED, ("the breaker of DG2 is open, but it carries 100 kW",))


def test_a_tie_that_moves_is_no_load_step():
    sections = (Section("port", ("DG1",)), Section("stbd", ("DG2",)))
    ship = Vessel(plant(900, 900, sections=sections, ties=(Tie(("port", "stbd"), MAPPED),)))
    ship.sail({"port": 200, "stbd": 300}, minutes=10, signals={"port-stbd.closed": 0})
    bus = ship.sail({"port": 200, "stbd": 300}, minutes=0, signals={"port-stbd.closed": 1})[0]
    assert (bus.name, bus.status) == ("port+stbd", Status.OK)
    assert bus.smoothed.kw == pytest.approx(500, rel=0.02)
    assert 450 < min(bus.forecast.p10) <= max(bus.forecast.p90) < 550


def test_a_ring_stays_one_bus_until_two_ties_are_open():
    sections = tuple(Section(name, (f"DG{n}",)) for n, name in enumerate("abc", 1))
    ties = tuple(Tie(tuple(pair), MAPPED) for pair in ("ab", "bc", "ca"))
    ship, loads = Vessel(plant(450, 450, 450, sections=sections, ties=ties)), dict.fromkeys("abc", 100)
    ship.sail(loads, minutes=0, signals={"a-b.closed": 0, "b-c.closed": 1, "c-a.closed": 1})
    ship.sail(loads, minutes=0, signals={"a-b.closed": 0, "b-c.closed": 0, "c-a.closed": 1})
    assert [[bus.name for bus in advice.sections] for advice in ship.said] == [["a+b+c"], ["a+c", "b"]]


def test_the_load_can_be_the_sum_of_the_sets():
    advisor = Vessel(Plant(gensets=gensets(450, 450, kw=MAPPED))).advisor
    (bus,) = advisor.step(Snapshot(0, MIDNIGHT, {"DG1.kw": 200, "DG2.kw": 150})).sections
    assert (bus.load_kw, bus.online) == (350, ("DG1", "DG2"))
    (bus,) = advisor.step(Snapshot(1, MIDNIGHT + timedelta(seconds=10), {"DG1.kw": 200, "DG2.kw": None})).sections
    assert bus.status is Status.NO_DATA


def test_a_restored_advisor_says_what_the_first_would_have():
    def story(restart):
        ship = Vessel(plant(450, 450, 450))
        for load_kw in 200, 600, 150, 420:
            ship.sail(load_kw, minutes=7.5), ship.sail(load_kw + 200, minutes=0.3)
            if restart:
                saved, ship.advisor = ship.advisor.save(), Vessel(ship.advisor.plant).advisor
                ship.advisor.restore(saved)
        return ship.said

    assert story(restart=True) == story(restart=False)


def test_state_that_is_damaged_or_of_another_plant_is_refused():
    ship = Vessel(plant(450, 450))
    ship.sail(200, minutes=6)
    advisor, saved = ship.advisor, ship.advisor.save()
    with pytest.raises(StateError, match="other gensets"):
        Advisor(plant(450), advisor.network, 10).restore(saved)
    with pytest.raises(StateError, match="period of 10 s"):
        Advisor(advisor.plant, advisor.network, 60).restore(saved)
    with pytest.raises(StateError, match="damaged"):
        advisor.restore(saved[: len(saved) // 2])
    assert ship.sail(200, minutes=0)[0].status is Status.WARMING_UP
