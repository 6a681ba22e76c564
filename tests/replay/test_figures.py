from itertools import product

import numpy as np
import pytest
from msgspec import structs

from emsd.advice import Advice, Forecast, Status
from emsd.plant import Costs, Genset, Mode, Plant, Reserve, Supply
from emsd.replay import Policy
from emsd.replay.accuracy import ForecastTally
from emsd.replay.foresight import Foresight, lineups_of
from emsd.replay.ledger import Ledger
from emsd.signals import Signal
from emsd.sim.switchboard import LoadedBus
from tests.replay.sailing import PLANT, START, log_of, sail, steps


def bus(load_kw, sets):
    return LoadedBus(("main",), load_kw, 500 * sets, 450 * sets, {f"DG{n + 1}": 500 for n in range(sets)})


def test_an_hour_by_hand():
    ledger = Ledger(PLANT, period_s=900)
    ledger.enter([bus(250, 2)])
    ledger.enter([bus(475, 1)], starting=["DG2"])
    ledger.enter([bus(550, 1)])
    ledger.enter([bus(None, 3)])
    outcome = ledger.outcome()
    assert (outcome.short_min, outcome.overload_min, outcome.running_h, outcome.low_load_h) == (30, 15, 1.25, 0.5)
    idle_g_per_h = 500 * (60 - (100 - 60))
    assert outcome.fuel_kg == pytest.approx((250 * 240 + 475 * 200 + 550 * 200 + idle_g_per_h) / 4 / 1000)
    assert outcome.cost == pytest.approx(75 + 30 * 60 + 15 * 300 * 2)


def test_the_pms_is_short_for_its_delay_and_the_start_and_foresight_never():
    outcomes = sail(log_of(steps((200, 60), (480, 60))))[2].outcomes
    pms, foresight = outcomes[Policy.PMS], outcomes[Policy.FORESIGHT]
    assert (pms.starts, pms.short_min) == (1, 1.5)
    assert (foresight.starts, foresight.short_min) == (1, 0)
    assert foresight.running_h == pytest.approx((120 + 60 + 5) / 360)
    assert foresight.cost < outcomes[Policy.EMSD].cost


@pytest.mark.parametrize("seed", range(3))
def test_foresight_is_the_cheapest_of_all_plans(seed):
    plant = Plant(gensets=(Genset("small", 200), Genset("large", 600)), costs=Costs(start=4, short_minute=3))
    load_kw = np.random.default_rng(seed).choice([100.0, 190, 500, 580, 700], 5)

    def cost(plan):
        ledger = Ledger(plant, 60)
        for tick, (kw, online) in enumerate(zip(load_kw, plan, strict=True)):
            ledger.enter([LoadedBus(("main",), kw, sum(online.values()), 0.9 * sum(online.values()), online)])
            ledger.starts += len(online.keys() - (plan[tick - 1].keys() if tick else {"small"}))
        return ledger.outcome().cost

    plans = product([{"small": 200}, {"large": 600}, {"small": 200, "large": 600}], repeat=5)
    found = Foresight(plant, 60, ["small"]).ledger(log_of(load_kw, 60), load_kw).outcome().cost
    assert found == pytest.approx(min(map(cost, plans)))


def test_foresight_keeps_a_modes_reserve_and_uses_shore_power():
    plant = structs.replace(
        PLANT,
        modes={"dp": Mode(Signal(column="dp"), Reserve.LARGEST_SET)},
        supplies=(Supply("shore", 400, Signal(column="shore")),),
    )
    load_kw = steps((200, 300))
    log = log_of(load_kw, dp__when=[0] * 200 + [1] * 100, shore__online=[1] * 100 + [0] * 200)
    capacity_kw = Foresight(plant, 10, []).ledger(log, load_kw).capacity_kw
    assert list(capacity_kw[50::100]) == [400, 500, 1000]


def test_many_unequal_sets_are_taken_in_order_of_priority():
    plant = Plant(gensets=tuple(Genset(f"DG{n}", 100 + n) for n in range(32)))
    assert [len(lineup) for lineup in lineups_of(plant)] == list(range(33))


def test_the_crews_breakers_are_counted_and_never_reach_the_advisor():
    load_kw = steps((200, 90))
    second = [0] * 30 + [1] * 20 + [np.nan] * 10 + [0] * 30
    _, advices, findings = sail(log_of(load_kw, DG1__online=[1] * 90, DG2__online=second, DG3__kw=[1.5] * 90))
    crew = findings.outcomes[Policy.CREW]
    assert (crew.starts, crew.running_h) == (1, pytest.approx((90 + 30 + 5) / 360))
    _, plain_advices, plain_findings = sail(log_of(load_kw))
    assert advices == plain_advices
    assert Policy.CREW not in plain_findings.outcomes


def test_an_implausible_load_is_shown_and_counts_against_nobody():
    _, advices, findings = sail(log_of(steps((65535, 1), (200, 50), (65535, 1), (200, 20))))
    assert (advices[51].sections[0].status, advices[51].sections[0].load_kw) == (Status.DEGRADED, 65535)
    assert {(outcome.short_min, outcome.starts) for outcome in findings.outcomes.values()} == {(0, 0)}
    assert max(findings.accuracy.error_kw) < 1


def test_forecasts_are_scored_against_the_loads_that_followed():
    ramp_kw = np.arange(600.0)
    ramp_kw[300] = np.nan
    section = sail(log_of(steps((200, 40))))[1][-1].sections[0]
    tally = ForecastTally({"main": ramp_kw})
    for tick in [*range(300), *range(301, 600)]:
        deciles = [[tick + step + offset for step in range(1, 31)] for offset in range(-2, 7)]
        tally.enter(Advice(1, tick, START, START, (structs.replace(section, forecast=Forecast("m", *deciles)),)))
    accuracy = tally.accuracy()
    assert (accuracy.error_kw, accuracy.last_value_error_kw) == ([2] * 30, list(range(1, 31)))
    assert (accuracy.forecasts, accuracy.below_decile, accuracy.within_band) == (598, [0, 0] + [1] * 7, 1)
