"""Random plants under random loads, faults and modes. The rules are restated here from the published advice alone."""

import math
from collections import Counter

import numpy as np

from emsd.advice import Action, GensetState, Status
from emsd.plant import Consumer, Costs, Genset, Mode, Plant, Pms, Priority, Reserve, Section, Supply, Tie
from tests.sea import MAPPED, Vessel

PERIOD_S = 30
TICKS = 110
SEEDS = range(30)


def random_plant(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    names = [f"S{n}" for n in range(pick(1, 1, 2, 3))]
    sets = tuple(
        Genset(
            f"DG{n}",
            pick(400, 400, 900, 1500),
            start_s=pick(10, 60, 150),
            min_run_s=pick(0, 600),
            min_off_s=pick(0, 240),
            **dict.fromkeys(("online", "available", "auto", *pick((), ("running",), ("kw",))), MAPPED),
        )
        for n in range(len(names) * pick(2, 3, 4))
    )
    ring = {tuple(sorted((name, names[at - 1]))) for at, name in enumerate(names) if len(names) > 1}
    reserve = pick(Reserve.NONE, Reserve.LARGEST_SET, *[Reserve.LARGEST_SECTION] * (len(names) > 1))
    return Plant(
        gensets=sets,
        sections=tuple(Section(name, tuple(g.name for g in sets[at :: len(names)])) for at, name in enumerate(names)),
        ties=tuple(Tie(pair, MAPPED) for pair in sorted(ring)),
        modes={"work": Mode(MAPPED, reserve, pick(1, 2), stops=pick(True, True, False))},
        consumers=(Consumer("crane", 200, MAPPED, "S0"),),
        supplies=pick((), (Supply("battery", 300, MAPPED, "S0"),)),
        stop_block=MAPPED,
        costs=pick(Costs(), Costs(0, 0, 0), Costs(0, 0, 0), Costs(1, 2, 1)),
        priority=pick(*Priority),
        **pick({}, {}, {"pms": Pms(), "stops": True}, {"pms": Pms(stop_block_wired=True)}),
    )


def voyage(seed):
    """Yields each tick's true signals, the loads so far by section, and the advice."""
    rng = np.random.default_rng(seed)
    plant = random_plant(rng)
    ship = Vessel(plant, PERIOD_S)
    ship.put_online(*(genset.name for genset in plant.gensets if rng.random() < 0.7))
    usual = {f"{g.name}.{key}": 1 for g in plant.gensets for key in ("available", "auto")}
    usual |= {f"{tie.name}.closed": 1 for tie in plant.ties} | {"work.when": 0, "crane.request": 0, "stop_block": 0}
    usual |= {f"{supply.name}.online": 1 for supply in plant.supplies}
    obedience = rng.choice([1, 0.1])
    flags, levels, loads = dict(usual), {}, {section.name: [] for section in plant.sections}
    for _ in range(TICKS):
        for name in flags:
            leaving = 0.02 if name == "work.when" or "closed" in name else 0.003
            if rng.random() < (leaving if flags[name] == usual[name] else 0.04):
                flags[name] = 1 - flags[name]
        for name, past in loads.items():
            if name not in levels or rng.random() < 0.03:
                levels[name] = rng.uniform(0.15, 1) ** 3 * plant.installed_kw / len(loads)
            past.append(levels[name] * rng.normal(1, 0.03))
        signals = flags | {f"{name}.load_kw": past[-1] for name, past in loads.items()}
        unread = [*signals, *(f"{g.name}.online" for g in plant.gensets)]
        lost = {unread[rng.integers(len(unread))]: None} if rng.random() < 0.04 else {}
        for name, past in loads.items():
            past[-1] = math.nan if f"{name}.load_kw" in lost else past[-1]
        if rng.random() < 0.004:
            ship.board.trip(ship.online[0] if ship.online else "DG0")
        obeying, ship.obeys = rng.random() < obedience, False
        ship.tick(signals, wrong=lost)
        yield plant, ship, flags, loads
        if obeying:
            ship.board.obey(ship.said[-1])


def check_stop(plant, ship, flags, loads, bus):
    (name,) = bus.hint.gensets
    mode, everywhere = plant.modes["work"], ship.said[-1].sections
    assert bus.status is Status.OK and not flags["stop_block"] and flags[f"{name}.auto"]
    assert ship.board.online[name] <= ship.board.tick, "it has run its minimum time"
    assert len(bus.online) > 1 and all(genset.state is not GensetState.STARTING for genset in bus.gensets)
    rest_kw = [g.capacity_kw for g in bus.gensets if g.name in bus.online and g.name != name]
    rest_kw += [s.rated_kw for s in plant.supplies if s.section in bus.members and flags[f"{s.name}.online"]]
    peak_kw = np.nanmax(np.sum([loads[member][-11:] for member in bus.members], axis=0))
    peak_kw += 200 * flags["crane.request"] * ("S0" in bus.members)
    assert peak_kw <= 0.9 * sum(rest_kw)
    if flags["work.when"]:
        stopped = {name for other in everywhere if other.hint.action is Action.STOP for name in other.hint.gensets}
        left = [g for other in everywhere for g in other.gensets if g.name in other.online and g.name not in stopped]
        assert mode.stops and len(left) >= mode.min_sets
        if mode.reserve is Reserve.LARGEST_SET:
            assert peak_kw <= 0.9 * (sum(rest_kw) - max(rest_kw))
        if mode.reserve is Reserve.LARGEST_SECTION:
            own = next(g.section for g in bus.gensets if g.name == name)
            for lost in set(loads) - {own}:
                survivors_kw = sum(g.capacity_kw for g in left if g.section != lost)
                survivors_kw += sum(s.rated_kw * flags[f"{s.name}.online"] for s in plant.supplies if s.section != lost)
                assert sum(past[-1] for past in loads.values()) <= 0.9 * survivors_kw


def check_start(ship, flags, bus):
    for name in bus.hint.gensets:
        assert name in {genset.name for genset in bus.gensets}
        assert name not in ship.board.online and flags[f"{name}.available"] and flags[f"{name}.auto"]
        assert ship.board._rested_at.get(name, 0) <= ship.board.tick, "it has rested"


def checked(seed):
    said = Counter()
    for plant, ship, flags, loads in voyage(seed):
        for bus in ship.said[-1].sections:
            said[bus.hint.action] += 1
            assert bool(bus.hint.gensets) == (bus.hint.action in (Action.START, Action.STOP))
            assert (bus.status is Status.NO_DATA) == (bus.hint.action is Action.NONE) == (bus.load_kw is None)
            if bus.hint.action is Action.STOP:
                check_stop(plant, ship, flags, loads, bus)
            elif bus.hint.action is Action.START:
                check_start(ship, flags, bus)
            elif bus.status is Status.OK and flags["work.when"] and plant.modes["work"].reserve is Reserve.LARGEST_SET:
                idle = [genset for genset in bus.gensets if genset.state is GensetState.STANDBY]
                starting = any(genset.state is GensetState.STARTING for genset in bus.gensets)
                assert bus.load_kw <= bus.limit_kw or starting or len(idle) < 2, bus.hint.text
    return said


def test_no_guard_is_broken_and_no_hint_names_a_set_that_cannot_follow_it():
    said = sum((checked(seed) for seed in SEEDS), Counter())
    assert min(said[Action.START], said[Action.STOP]) > 100 and said[Action.NONE] > 5
