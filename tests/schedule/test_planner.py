import itertools

import numpy as np
import pytest

from emsd.advice import Action, Reason
from emsd.plant import Costs, Genset, Plant, Priority, Supply
from tests.sea import MAPPED, Vessel, gensets, plant, reasons, starts, stops


@pytest.mark.parametrize("load_kw", [30, 150, 320])
def test_a_steady_load_on_one_set_starts_nothing(load_kw):
    ship = Vessel(plant(450, 450, 450))
    said = ship.sail(load_kw, minutes=40)
    assert {bus.hint.action for bus in said} == {Action.HOLD}
    assert said[-1].hint.text.endswith("on DG1, with room up to 405 kW")


@pytest.mark.parametrize("scale", [1e-3, 1, 100])
def test_an_overload_starts_a_set_at_once_whatever_the_size_of_the_plant(scale):
    ship = Vessel(plant(450 * scale, 450 * scale, 450 * scale))
    ship.sail(250 * scale, minutes=10)
    hint = ship.sail(520 * scale, minutes=1)[0].hint
    assert (hint.action, hint.gensets[0], hint.reason) == (Action.START, "DG2", Reason.SHORTFALL_NOW)


def test_a_great_step_starts_as_many_sets_as_it_needs():
    ship = Vessel(plant(450, 450, 450, 450))
    ship.sail(250, minutes=10)
    assert ship.sail(1000, minutes=1)[0].hint.gensets[:2] == ("DG2", "DG3")


def test_a_ramp_is_met_before_the_limit_is_passed():
    ship = Vessel(plant(450, 450, 450))
    said = ship.sail(200, minutes=15) + [ship.sail(kw, minutes=0)[0] for kw in np.linspace(200, 500, 90)]
    assert all(bus.load_kw <= bus.limit_kw for bus in said)
    first = next(bus.hint for bus in said if bus.hint.action is Action.START)
    assert first.reason is Reason.SHORTFALL_AHEAD
    assert "% chance of passing 405 kW within" in first.text


def test_a_lull_between_gusts_stops_nothing():
    ship = Vessel(plant(450, 450, 450))
    said = [bus for _ in range(8) for bus in ship.sail(600, minutes=1) + ship.sail(200, minutes=7)]
    assert all({"DG1", "DG2"} <= set(bus.online) for bus in said)
    assert "stays on" in said[-1].hint.text


def test_a_set_that_is_not_needed_is_stopped_after_the_warm_up_and_the_last_never():
    ship = Vessel(plant(450, 450, 450))
    ship.put_online("DG1", "DG2", "DG3")
    said = ship.sail(150, minutes=30)
    assert stops(said[:29]) == []
    assert stops(said) == ["DG3", "DG2"]
    assert ship.online == ["DG1"]


def test_the_costs_decide():
    def minutes_kept(costs):
        ship = Vessel(plant(450, 450, costs=costs), period_s=60)
        ship.sail(250, minutes=40), ship.sail(420, minutes=30)
        return sum(len(bus.online) - 1 for bus in ship.sail(250, minutes=150))

    cheap, usual, dear = (minutes_kept(Costs(price, price, 5 * price)) for price in (2, 60, 2000))
    assert 0 < cheap < usual < dear
    assert minutes_kept(Costs(short_minute=0, overload_minute=0)) == 0


@pytest.mark.parametrize(("load_kw", "chosen"), [(1300, "DG3"), (2300, "DG2")])
def test_of_unequal_sets_the_cheapest_that_will_do_is_started(load_kw, chosen):
    ship = Vessel(plant(1200, 3000, 1200))
    ship.sail(1000, minutes=0)
    assert ship.sail(load_kw, minutes=0)[0].hint.gensets[0] == chosen


def test_a_quick_set_comes_before_a_slow_one_in_an_overload():
    ship = Vessel(Plant(gensets=(Genset("DG1", 450), Genset("DG2", 450, start_s=240), Genset("DG3", 450, start_s=20))))
    ship.sail(250, minutes=10)
    assert ship.sail(520, minutes=0)[0].hint.gensets[0] == "DG3"


def test_a_thirsty_set_is_stopped_first():
    curves = ({50: 260, 100: 250}, {50: 190, 100: 186})
    ship = Vessel(Plant(gensets=tuple(Genset(f"DG{n}", 450, fuel_curve=curve) for n, curve in enumerate(curves, 1))))
    ship.put_online("DG1", "DG2")
    assert stops(ship.sail(150, minutes=30)) == ["DG1"]


def test_a_swap_starts_first_and_stops_once_the_new_set_carries_load():
    ship = Vessel(plant(2200, 700), period_s=60)
    said = ship.sail(300, minutes=240)
    assert (starts(said), stops(said), ship.online, ship.board.starts) == (["DG2"], ["DG1"], ["DG2"], 1)
    assert next(bus for bus in said if bus.hint.action is Action.START).hint.reason is Reason.SWAP
    assert next(bus for bus in said if bus.hint.action is Action.STOP).online == ("DG1", "DG2")


def test_priority_by_running_hours_starts_the_set_that_has_run_least():
    ship = Vessel(Plant(gensets=gensets(450, 450, 450, running_h=MAPPED), priority=Priority.RUNNING_HOURS))
    hours = {"DG1.running_h": 900, "DG2.running_h": 800, "DG3.running_h": 100}
    ship.sail(250, minutes=2, signals=hours)
    assert starts(ship.sail(500, minutes=0, signals=hours))[0] == "DG3"


def test_a_supply_is_counted_and_never_scheduled():
    ship = Vessel(plant(450, 450, supplies=(Supply("shaft", 1500, online=MAPPED),)))
    ship.put_online("DG1")
    said = ship.sail(600, minutes=10, signals={"shaft.online": 1})
    assert (starts(said), said[-1].capacity_kw) == ([], 1950)
    assert starts(ship.sail(600, minutes=0, signals={"shaft.online": 0})) == ["DG2"]


def test_a_derated_set_counts_for_what_it_can_give():
    ship = Vessel(Plant(gensets=gensets(450, 450, available_kw=MAPPED)))
    ship.sail(250, minutes=6, signals={"DG1.available_kw": 450})
    bus = ship.sail(250, minutes=0, signals={"DG1.available_kw": 200})[0]
    assert (bus.capacity_kw, bus.hint.gensets) == (200, ("DG2",))


@pytest.mark.parametrize("out", [{"DG2.available": 0}, {"DG2.auto": 0}])
def test_a_set_that_cannot_follow_is_passed_over(out):
    ship = Vessel(plant(450, 450, 450))
    ship.sail(250, minutes=2, signals=out)
    assert starts(ship.sail(520, minutes=2, signals=out)) == ["DG3"]


@pytest.mark.parametrize("load_after_kw", [600, 0])
def test_a_trip_leads_to_the_next_set_at_once(load_after_kw):
    ship = Vessel(plant(450, 450, 450, 450))
    ship.sail(600, minutes=10)
    for name in ship.online if load_after_kw == 0 else ["DG2"]:
        ship.board.trip(name)
    hint = ship.sail(load_after_kw, minutes=0)[0].hint
    assert (hint.action, hint.gensets[0], hint.reason) == (Action.START, "DG3", Reason.START_FAILED)


def test_a_set_that_fails_to_start_leads_to_the_next():
    ship = Vessel(Plant(gensets=gensets(450, 450, 450, running=MAPPED)))
    ship.board.jam("DG2")
    ship.sail(250, minutes=10)
    said = ship.sail(430, minutes=4)
    assert (starts(said), ship.online) == (["DG2", "DG3"], ["DG1", "DG3"])
    assert Reason.START_FAILED in reasons(said)


def test_with_no_set_left_the_hint_says_how_much_is_missing():
    hint = Vessel(plant(450, 450)).tick({"load_kw": 900}).hint
    assert (hint.action, hint.reason) == (Action.HOLD, Reason.NO_SET_LEFT)
    assert "90 kW of reserve is missing" in hint.text


def test_an_ignored_hint_stands_while_the_load_hovers_about_the_limit():
    ship = Vessel(plant(450, 450), obeys=False)
    ship.sail(300, minutes=6)
    said = [bus for _ in range(15) for kw in (420, 380) for bus in ship.sail(kw, minutes=1)]
    assert [action for action, _ in itertools.groupby(bus.hint.action for bus in said)][-2:] in (
        [Action.START],
        [Action.HOLD, Action.START],
    )
    assert all(bus.hint.gensets == ("DG2",) for bus in said[30:])


def test_a_glitch_is_forgotten_with_the_next_sample():
    ship = Vessel(plant(450, 450, 450), obeys=False)
    ship.sail(200, minutes=15), ship.sail(1200, minutes=0)
    assert starts(ship.sail(200, minutes=6)[1:]) == []


def test_one_step_starts_the_one_set_that_it_needs_and_that_stops_half_an_hour_after():
    ship = Vessel(plant(450, 450, 450))
    assert starts(ship.sail(200, minutes=10) + ship.sail(700, minutes=10)) == ["DG2"]
    assert stops(ship.sail(200, minutes=33)) == ["DG2"]


def test_a_ship_that_has_risen_again_and_again_keeps_its_set_through_a_long_calm():
    ship = Vessel(plant(450, 450), period_s=60)
    for _ in range(3):
        ship.sail(200, minutes=50), ship.sail(700, minutes=20)
    assert stops(ship.sail(200, minutes=50)) == []


def test_an_ignored_swap_stands():
    said = Vessel(plant(2200, 2200, 500), obeys=False).sail(250, minutes=12)
    assert {(bus.hint.gensets, bus.hint.reason) for bus in said[30:]} == {(("DG3",), Reason.SWAP)}
