from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from emsd_tools.coyote import EVALUATIONS_PER_ITERATION, MEMBERS, PACKS, minimise

BOTH = pytest.mark.parametrize("improved", [False, True], ids=["COA", "ICOA"])
SQUARE = [(-5, 5)] * 2


def sphere(x):
    return x @ x


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def rastrigin(x):
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


@BOTH
@pytest.mark.parametrize(("function", "dimensions"), [(sphere, 5), (rosenbrock, 2), (rastrigin, 2), (ackley, 2)])
def test_it_finds_the_minimum_of_a_standard_function(function, dimensions, improved):
    search = minimise(lambda x, _: function(x - 1.3), [(-5, 5)] * dimensions, improved=improved)
    assert search.cost < 0.01
    assert function(search.best - 1.3) == search.cost


@BOTH
def test_the_search_does_not_depend_on_where_the_origin_lies(improved):
    here = minimise(lambda x, _: rastrigin(x), SQUARE, improved=improved, iterations=3)
    there = minimise(lambda x, _: rastrigin(x - 100), [(95, 105)] * 2, improved=improved, iterations=3)
    np.testing.assert_allclose(there.points - 100, here.points, atol=1e-9)


@BOTH
def test_it_keeps_to_its_bounds_and_its_count_of_evaluations(improved):
    search = minimise(lambda x, _: x.sum(), [(1, 2), (-3, 4)], improved=improved, iterations=20)
    assert len(search.points) == PACKS * MEMBERS + 20 * EVALUATIONS_PER_ITERATION
    assert (search.points >= [1, -3]).all() and (search.points <= [2, 4]).all()
    assert search.best == pytest.approx([1, -3])


@BOTH
def test_giving_up_on_losers_and_using_threads_change_nothing(improved):
    plain = minimise(lambda x, _: ackley(x), SQUARE, improved=improved, iterations=10)
    with ThreadPoolExecutor(2) as pool:
        quick = minimise(
            lambda x, to_beat: min(ackley(x), to_beat), SQUARE, improved=improved, iterations=10, map_=pool.map
        )
    np.testing.assert_array_equal(quick.points, plain.points)
    assert quick.cost == plain.cost


def test_pups_mutate_in_two_dimensions():
    search = minimise(lambda x, _: sphere(x), SQUARE)
    assert search.cost < 1e-9
    assert np.abs(search.points[-5 * EVALUATIONS_PER_ITERATION :]).max() > 1


def test_it_stops_once_it_has_converged():
    search = minimise(lambda x, _: 1 + sphere(x), SQUARE, patience=5)
    assert search.cost < 1.01
    assert len(search.points) < 30 * EVALUATIONS_PER_ITERATION


def test_a_cost_that_is_no_number_loses():
    search = minimise(lambda x, _: np.nan if x[0] < 0 else sphere(x - 1), SQUARE, iterations=30)
    assert search.best == pytest.approx([1, 1], abs=0.05)
