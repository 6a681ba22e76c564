import itertools

from emsd.advice import Action
from emsd.plant import Pms
from emsd.sim.switchboard import Switchboard
from tests.sea import Vessel, plant


def online_under_the_pms(*spells, period_s=10, **keys):
    """`spells` are loads with their ticks; so is the result, with the number of sets online."""
    board, counts = Switchboard.pms_alone(plant(450, 450, 450, **keys), period_s), []
    for load_kw, ticks in spells:
        for _ in range(ticks):
            board.advance({"load_kw": load_kw})
            counts.append(len(board.online))
    return [(count, len(list(run))) for count, run in itertools.groupby(counts)]


def test_at_first_the_fewest_sets_that_carry_the_load_are_online():
    assert [online_under_the_pms((kw, 1))[0][0] for kw in (0, 405, 406, 5000)] == [1, 1, 2, 3]


def test_the_pms_starts_after_its_delay_and_at_once_in_an_overload():
    assert online_under_the_pms((300, 1), (420, 20)) == [(1, 1 + 3 + 6), (2, 11)]
    assert online_under_the_pms((300, 1), (460, 20)) == [(1, 1 + 6), (2, 14)]
    assert online_under_the_pms((300, 1), (420, 3), (300, 20)) == [(1, 24)]


def test_the_pms_stops_below_its_own_threshold_after_its_delay():
    assert online_under_the_pms((600, 1), (320, 20), (310, 20)) == [(2, 1 + 20 + 4), (1, 16)]
    assert online_under_the_pms((600, 1), (320, 20), pms=Pms(stop_pct=80, stop_delay_s=100)) == [(2, 12), (1, 9)]


def test_a_hinted_set_is_online_after_its_start_time():
    ship = Vessel(plant(450, 450))
    ship.sail(250, minutes=1)
    said = ship.sail(500, minutes=2)
    assert said[0].hint.action is Action.START
    assert [len(bus.online) for bus in said[:8]] == [1] * 6 + [2] * 2
