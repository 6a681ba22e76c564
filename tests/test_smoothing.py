import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emsd.history import SectionHistory
from emsd.smoothing import Smoothing, smooth

FIXED = Smoothing(alpha_kw=80, beta_kw=80)
LOADS = st.lists(st.one_of(st.floats(0, 5000), st.just(math.nan)), min_size=1, max_size=60).map(np.array)
SETTINGS = st.sampled_from([FIXED, Smoothing(), Smoothing(alpha_kw=10), Smoothing(0, 0)])


def smoothed(*raw_kw, smoothing=FIXED):
    return smooth(np.array(raw_kw, float), smoothing).tolist()


def test_a_glitch_is_replaced_by_the_mean_of_its_neighbours():
    assert smoothed(500, 900, 520, 510) == [500, 510, 520, 510]


def test_a_step_is_kept():
    assert smoothed(500, 500, 900, 900) == [500, 500, 900, 900]


def test_a_sample_is_judged_against_its_corrected_predecessor():
    assert smoothed(500, 900, 500, 900) == [500, 500, 500, 900]


def test_a_sample_beside_a_gap_is_left_alone():
    assert smoothed(500, math.nan, 900, 500)[2] == smoothed(500, 900, math.nan)[1] == 900


def test_without_thresholds_it_follows_the_noise():
    rng = np.random.default_rng(0)
    for noise_kw, replaced in (2, True), (80, False):
        raw_kw = rng.normal(1000, noise_kw, 200)
        raw_kw[150] = 1200
        assert np.flatnonzero(smooth(raw_kw, Smoothing()) != raw_kw).tolist() == [150] * replaced


@given(LOADS, SETTINGS)
def test_the_live_filter_is_the_offline_one_and_never_revises_itself(raw_kw, smoothing):
    history, whole_kw = SectionHistory(smoothing, 200, 200, 1), smooth(raw_kw, smoothing)
    for count, kw in enumerate(raw_kw, 1):
        history.append(kw, trusted=True)
        np.testing.assert_array_equal(history.smoothed_kw.values, [*whole_kw[: count - 1], kw])


@given(LOADS, SETTINGS)
def test_it_invents_no_value_and_fills_no_gap(raw_kw, smoothing):
    smoothed_kw, known_kw = smooth(raw_kw, smoothing), raw_kw[~np.isnan(raw_kw)]
    assert (np.isnan(smoothed_kw) == np.isnan(raw_kw)).all()
    assert all(known_kw.min() <= kw <= known_kw.max() for kw in smoothed_kw[~np.isnan(raw_kw)])
