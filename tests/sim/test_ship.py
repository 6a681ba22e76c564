import itertools

import numpy as np
import pytest

from emsd.sim import causes
from emsd.sim.ship import FLAGS, PLANT, RATED_KW, Ship
from emsd.sim.voyage import ITINERARIES, Leg, Phase

SHORT = Ship(itinerary=ITINERARIES["short"])


def hours_of(leg):
    return Ship(itinerary=(leg,)).record(period_s=1, count=60 * leg.minutes)


def test_a_seed_gives_one_ship_and_another_seed_another():
    first, again, other = (Ship(seed, SHORT.itinerary).record(10, 500)["load_kw"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.mean(first == other) < 0.02


@pytest.mark.parametrize(("fine_s", "factor"), [(10, 6), (0.1, 100), (1, 43), (3600, 5)])
def test_the_ship_is_the_same_at_any_period_and_from_one_round_to_the_next(fine_s, factor):
    count = max(3, int(20_000 / (fine_s * factor)))
    fine, coarse = SHORT.record(fine_s, count * factor), SHORT.record(fine_s * factor, count)
    np.testing.assert_allclose(fine["load_kw"][::factor], coarse["load_kw"], atol=0.011)


def test_tick_by_tick_it_reads_as_its_record():
    record = SHORT.record(60, 300)
    readings = list(itertools.islice(SHORT.readings(60), 300))
    assert {name: [tick[name] for tick in readings] for name in record} == {n: v.tolist() for n, v in record.items()}


def test_it_gives_every_mapped_signal_but_the_gensets():
    assert set(next(SHORT.readings(10))) == {name for name in PLANT.signals() if not name.startswith("DG")}


@pytest.mark.parametrize("name", ITINERARIES)
def test_the_load_is_one_that_three_of_the_four_sets_can_carry(name):
    record = Ship(3, ITINERARIES[name]).record(10, 4000)
    assert 250 < record["load_kw"].min() < record["load_kw"].max() < 3 * RATED_KW
    assert all(set(record[flag]) <= {0, 1} for flag in FLAGS)


def test_the_voyage_goes_from_harbour_through_transit_into_dp_in_heavy_weather():
    record = SHORT.record(60, 80)
    harbour, transit, dp = ({name: series[minute] for name, series in record.items()} for minute in (2, 16, 74))
    assert harbour["load_kw"] < 700 and harbour["drivers.speed_kn"] == 0
    assert transit["load_kw"] > 2000 and transit["drivers.speed_kn"] > 10
    assert (harbour["dp.when"], transit["dp.when"], dp["dp.when"]) == (0, 0, 1)
    assert dp["drivers.wave_height_m"] > 3


def test_the_lever_moves_first_and_the_load_ramps_after_it():
    ship = Ship(itinerary=(Leg(Phase.TRANSIT, 1, 5, lever_pct=0), Leg(Phase.TRANSIT, 3, 5, lever_pct=90)))
    record = ship.record(10, 24)
    assert record["drivers.lever_pct"][5:7].tolist() == [0, 90]
    assert record["load_kw"][8] < 600 < record["load_kw"][15] < 2000 < record["load_kw"][20]


def test_in_dp_the_load_follows_the_gusts_and_swings_more_in_heavy_weather():
    fair, heavy = hours_of(Leg(Phase.DP, 120, wind_m_s=8)), hours_of(Leg(Phase.DP, 120, wind_m_s=18))
    assert heavy["load_kw"].std() > 2 * fair["load_kw"].std()
    wind, load = np.diff(heavy["drivers.wind_m_s"][::10]), np.diff(heavy["load_kw"][::10])
    assert np.corrcoef(wind[:-1], load[1:])[0, 1] > 0.2  # five times what chance gives in 720 samples
    assert np.corrcoef(wind[1:], load[:-1])[0, 1] < 0.1


def test_the_crane_asks_before_it_draws_and_rests_in_a_gale():
    harbour = hours_of(Leg(Phase.HARBOUR, 360, wind_m_s=5))
    drawing = np.flatnonzero(harbour["crane.kw"])
    assert len(drawing) and harbour["crane.request"][drawing - 60].all()
    assert not hours_of(Leg(Phase.DP, 360, wind_m_s=22))["crane.kw"].any()


def test_a_lag_covers_63_per_cent_of_a_step_in_its_time_constant_and_sees_no_future():
    lagged = causes.lag(np.repeat([5.0, 6.0], 500), 50)
    np.testing.assert_allclose(lagged[[0, 499, 549, 999]], [5, 5, 5.632, 6], atol=0.001)


def test_wandering_noise_has_unit_variance_and_its_time_constant():
    noise = causes.wander(np.random.default_rng(0), 200_000, 20)
    assert noise.std() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(noise[20:], noise[:-20])[0, 1] == pytest.approx(np.exp(-1), abs=0.05)
