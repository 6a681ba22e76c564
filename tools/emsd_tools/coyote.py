"""The coyote optimiser of Pierezan and Coelho (COA), and Chen and Cheng's improvement of it (ICOA)."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from emsd.window import Samples

# The cost of a point, given the cost that it has to beat. Once it cannot, any value that is no lower will do.
Cost = Callable[[Samples, float], float]
Map = Callable[..., Iterable[float]]

PACKS = 5
MEMBERS = 6
LEAVING = 0.005 * MEMBERS**2
EVALUATIONS_PER_ITERATION = PACKS * (MEMBERS + 1)
# An iteration that lowers the cost by less than this share has found nothing.
PROGRESS = 1e-3


class Search(Struct, frozen=True):
    """Every point that was tried, in order, with its cost."""

    points: Samples
    costs: Samples

    @property
    def best(self) -> Samples:
        return np.asarray(self.points[self.costs.argmin()])

    @property
    def cost(self) -> float:
        return float(self.costs.min())


def minimise(
    cost: Cost,
    bounds: Sequence[tuple[float, float]],
    *,
    improved: bool = True,
    iterations: int = 100,
    patience: int | None = None,
    seed: int = 0,
    map_: Map = map,
) -> Search:
    """Search within `bounds`, and stop early after `patience` iterations without progress.

    Points that do not depend on each other go through `map_` together: pass a pool's to use several cores.
    """
    packs = _Packs(cost, bounds, np.random.default_rng(seed), map_)
    lowest = [packs.costs.min()]
    for iteration in range(1, iterations + 1):
        if improved:
            packs.grow_together(iteration / iterations)
        else:
            packs.grow_in_turn()
        packs.breed()
        packs.mingle()
        lowest.append(packs.costs.min())
        if patience and iteration >= patience and lowest[-1 - patience] - lowest[-1] <= PROGRESS * abs(lowest[-1]):
            break
    return Search(np.concatenate(packs.tried), np.concatenate(packs.found))


class _Packs:
    """`places[pack, member, dimension]` and `costs[pack, member]`. The packs take each step side by side."""

    def __init__(self, cost: Cost, bounds: Sequence[tuple[float, float]], rng: np.random.Generator, map_: Map) -> None:
        self.cost, self.rng, self.map = cost, rng, map_
        self.low, self.high = np.array(bounds, dtype=np.float64).T
        self.tried: list[Samples] = []
        self.found: list[Samples] = []
        self.each = np.arange(PACKS)
        self.places = np.zeros((PACKS, MEMBERS, len(bounds)))
        self.costs = np.full((PACKS, MEMBERS), np.inf)
        self.offer(np.s_[:, :], rng.uniform(self.low, self.high, self.places.shape))

    def offer(self, who: tuple[slice | int | NDArray[np.intp], ...], places: Samples) -> None:
        """Move those coyotes to the new places that are better than their own."""
        places, to_beat = np.clip(places, self.low, self.high), self.costs[who]
        points = places.reshape(-1, len(self.low))
        costs = np.fromiter(self.map(self.cost, points, to_beat.ravel()), np.float64)
        costs[np.isnan(costs)] = np.inf
        self.tried.append(points)
        self.found.append(costs)
        costs = costs.reshape(to_beat.shape)
        self.places[who] = np.where(((costs < to_beat) | np.isinf(to_beat))[..., None], places, self.places[who])
        self.costs[who] = np.minimum(costs, to_beat)

    def alphas(self) -> Samples:
        return np.asarray(self.places[self.each, self.costs.argmin(axis=1)])

    def others(self, member: int, count: int) -> Samples:
        """The places `[count, pack, dimension]` of so many of its pack mates, drawn at random."""
        mates = np.tile(np.delete(np.arange(MEMBERS), member), (PACKS, 1))
        return np.asarray(self.places[self.each, self.rng.permuted(mates, axis=1)[:, :count].T])

    def grow_in_turn(self) -> None:
        """COA: a coyote that has moved leads those after it."""
        alphas, cultures = self.alphas(), np.median(self.places, axis=1)
        for member in range(MEMBERS):
            (a, b), (r1, r2) = self.others(member, 2), self.rng.random((2, PACKS, 1))
            self.offer(np.s_[:, member], self.places[:, member] + r1 * (alphas - a) + r2 * (cultures - b))

    def grow_together(self, progress: float) -> None:
        """ICOA: at first the best of all and the other packs lead, and in the end the pack's own alpha."""
        alphas, cultures = self.alphas(), np.median(self.places, axis=1)
        best, shared_culture = alphas[self.costs.min(axis=1).argmin()], np.median(alphas, axis=0)
        moved = self.places.copy()
        for member in range(MEMBERS):
            (a, b, c), (r1, r2, r3) = self.others(member, 3), self.rng.random((3, PACKS, 1))
            pull = np.clip(self.rng.normal(1 / 2, 1 / 6, (PACKS, 1)), 0, 1)
            # The paper adds the shared culture itself, which would make the search depend on where the origin lies.
            far = r2 * (cultures - b) + r3 * (best - c) + pull * (shared_culture - self.places[:, member])
            moved[:, member] += progress * r1 * (alphas - a) + (1 - progress) * far
        self.offer(np.s_[:, :], moved)

    def breed(self) -> None:
        """Each pack has a pup, which replaces the worst member if it beats it."""
        dimensions = len(self.low)
        parents = self.rng.permuted(self.places.swapaxes(0, 1)[self.rng.permutation(MEMBERS)[:2]], axis=0)
        strays = self.rng.random((PACKS, dimensions)) < 1 / dimensions
        pups = np.where(strays, self.rng.uniform(self.low, self.high, strays.shape), parents[0])
        self.offer((self.each, self.costs.argmax(axis=1)), pups)

    def mingle(self) -> None:
        """Now and then, two coyotes of different packs change places."""
        if self.rng.random() < LEAVING:
            packs, members = self.rng.choice(PACKS, 2, replace=False), self.rng.integers(MEMBERS, size=2)
            for values in (self.places, self.costs):
                values[packs, members] = values[packs[::-1], members[::-1]]
