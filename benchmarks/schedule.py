"""The hints against the factory's threshold rule.

uv run python benchmarks/schedule.py logs LOG...    # real logs, each on six plants of four equal sets
uv run python benchmarks/schedule.py dp             # simulated DP in heavy weather
uv run python benchmarks/schedule.py speed          # 12 unequal sets on 4 sections
"""

import itertools
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click
import numpy as np
from msgspec import structs

from emsd.advice import Action
from emsd.advisor import Advisor
from emsd.bus import Source
from emsd.forecast.learner import Learner
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.plant import Costs, Genset, Mode, Plant, Pms, Reserve, Section, Tie
from emsd.replay.ledger import Ledger
from emsd.schedule.conventional import ThresholdRule
from emsd.schedule.cost import Capacity, penalty
from emsd.sim.ship import Ship
from emsd.sim.switchboard import Switchboard
from emsd.sim.voyage import ITINERARIES
from emsd.snapshot import Snapshot
from emsd.sources.log import read_log

RATINGS_OF_PEAK = (0.30, 0.36, 0.44, 0.55, 0.68, 0.85)
UNSCORED_TICKS = 120
START = datetime(2027, 1, 1, tzinfo=UTC)
FIGURES = ("avoidable cost", "minutes short", "starts", "running h", "low-load h", "worst day's starts")
PAIRS = {"emsd": None, "emsd + PMS": Pms(), "emsd + PMS, wired": Pms(stop_block_wired=True)}


class ForecastOnce:
    """Stands in for the learner: a load's forecasts are the same on every plant."""

    def __init__(self, network, period_s):
        self.learner, self.made = Learner(network, period_s), {}

    def forecast(self, window):
        if window.tick not in self.made:
            self.made[window.tick] = self.learner.forecast(window)
        return self.made[window.tick]


class Trial:
    def __init__(self, load_kw, period_s):
        self.load_kw, self.period_s = load_kw, period_s
        self.network = load_model(DEFAULT_MODEL, period_s)
        self.forecasts = ForecastOnce(self.network, period_s)

    def advices(self, plant, board):
        advisor = Advisor(plant, self.network, self.period_s)
        advisor.learners["main"] = self.forecasts
        for tick, kw in enumerate(self.load_kw.tolist()):
            time = START + timedelta(seconds=tick * self.period_s)
            yield advisor.step(Snapshot(tick, time, board.read({"load_kw": kw})))

    def figures(self, plant, advised):
        board = (Switchboard if advised else Switchboard.pms_alone)(plant, self.period_s)
        ledger, starts = Ledger(plant, self.period_s), []
        ticks = self.advices(plant, board) if advised else (board.advance({"load_kw": kw}) for kw in self.load_kw)
        for tick, advice in enumerate(ticks):
            if tick >= UNSCORED_TICKS:
                ledger.enter(board.buses, board.starting)
                starts.append(board.starts)
            if advised:
                board.obey(advice)
        ledger.starts = board.starts - starts[0]
        day = min(round(86400 / self.period_s), len(starts) - 1)
        worst_day = (np.array(starts[day:]) - starts[:-day]).max()
        got = ledger.outcome()
        return [got.cost, got.short_min, got.starts, got.running_h, got.low_load_h, worst_day]

    def least_cost(self, plant):
        """With the future known and no minimum run times: a lower bound."""
        sets, minutes, load_kw = np.arange(1, 5), self.period_s / 60, self.load_kw[UNSCORED_TICKS:]
        rated_kw, lead_ticks = sets * plant.gensets[0].rated_kw, plant.gensets[0].start_ticks(self.period_s)
        switching = (plant.costs.start + (lead_ticks - 1) * minutes) * np.maximum(0, sets[:, None] - sets)
        best = np.zeros(4)
        for row in (sets + penalty(load_kw[:, None], Capacity(0.9 * rated_kw, rated_kw), plant.costs)) * minutes:
            best = row + (best + switching).min(axis=1)
        return best.min()

    def changes_unheeded(self, plant):
        """How often emsd, and the rule, change their word while the line-up that carries the median load stays."""
        count = min(4, int(np.median(self.load_kw) // (0.9 * plant.gensets[0].rated_kw)) + 1)
        lineup = [Source(genset.name, "main", genset.rated_kw) for genset in plant.gensets[:count]]
        board, rule = Switchboard(plant, self.period_s), ThresholdRule(Pms(), self.period_s)
        board.advance({"load_kw": (count - 0.5) * 0.9 * plant.gensets[0].rated_kw})
        ours, rules = [], []
        for advice in self.advices(plant, board):
            hint = advice.sections[0].hint
            (bus,) = board.layout.buses({"load_kw": advice.sections[0].load_kw})
            start, stop = rule.wants_start(bus, lineup) and count < 4, rule.wants_stop(bus, lineup[:-1] or None)
            ours.append((hint.action, hint.gensets))
            rules.append(Action.START if start else Action.STOP if stop else Action.HOLD)
        return [sum(a != b for a, b in itertools.pairwise(said[UNSCORED_TICKS:])) for said in (ours, rules)]


def compare(name, loads_kw, period_s, costs, start_s):
    totals = {policy: np.zeros(len(FIGURES)) for policy in ("factory rule", *PAIRS)}
    changes, hours = np.zeros(2), 0
    for load_kw in loads_kw:
        trial = Trial(load_kw, period_s)
        for rating in RATINGS_OF_PEAK:
            rated_kw = round(rating * float(load_kw.max()), 3)
            plant = Plant(costs=costs, gensets=tuple(Genset(f"DG{n}", rated_kw, start_s, 600, 0) for n in range(4)))
            floor = trial.least_cost(plant)
            for policy, total in totals.items():
                cost, *sums, worst = trial.figures(structs.replace(plant, pms=PAIRS.get(policy)), policy in PAIRS)
                total[:] = *(total[:-1] + np.array([cost - floor, *sums])), max(total[-1], worst)
            changes += trial.changes_unheeded(plant)
            hours += (len(load_kw) - UNSCORED_TICKS) * period_s / 3600
    print(f"\n{name:24}" + "".join(f"{figure:>20}" for figure in FIGURES))
    for policy, total in totals.items():
        share = total[0] / totals["factory rule"][0]
        print(f"{policy:18}{share:6.3f}" + "".join(f"{figure:20.0f}" for figure in total))
    print(f"changes an hour when nobody follows: emsd {changes[0] / hours:.2f}, the rule {changes[1] / hours:.2f}")


@click.group()
@click.option("--start-cost", default=60.0)
@click.option("--start-s", default=60.0)
@click.pass_context
def main(context, start_cost, start_s):
    context.obj = Costs(start=start_cost), start_s


@main.command()
@click.argument("paths", nargs=-1, type=Path)
@click.pass_obj
def logs(settings, paths):
    """Logs without gaps, with a column `load_kw`."""
    for path in paths:
        log = read_log([path])
        compare(path.stem, [log.load_kw], log.period_s, *settings)


@main.command()
@click.pass_obj
def dp(settings):
    """Three simulated ships for six hours each, with no mode to hold sets on."""
    loads_kw = [Ship(seed, ITINERARIES["dp-heavy"]).record(10, 2160)["load_kw"] for seed in range(3)]
    compare("simulated heavy DP", loads_kw, 10, *settings)


@main.command()
def speed():
    """The CPU of a whole tick, forecasts included, with a full history."""
    sets = tuple(Genset(f"DG{n}", 900 + 110 * n, start_s=30 + 15 * n) for n in range(12))
    sections = tuple(Section(f"S{n}", tuple(genset.name for genset in sets[n::4])) for n in range(4))
    loads_kw = [Ship(seed, ITINERARIES["short"]).record(10, 7000)["load_kw"] * 0.6 for seed in range(4)]
    for closed, reserve in (True, Reserve.NONE), (False, Reserve.NONE), (False, Reserve.LARGEST_SECTION):
        ties = tuple(Tie((f"S{n}", f"S{(n + 1) % 4}"), closed) for n in range(4))
        plant = Plant(gensets=sets, sections=sections, ties=ties, modes={"work": Mode(True, reserve)})
        network, board, spent = load_model(DEFAULT_MODEL, 10), Switchboard(plant, 10), []
        advisor = Advisor(plant, network, 10)
        for tick, row in enumerate(np.transpose(loads_kw).tolist()):
            snapshot = Snapshot(tick, START, board.read({f"S{n}.load_kw": kw for n, kw in enumerate(row)}))
            if tick < 6000:
                advisor.loads.record(snapshot, [])
                continue
            began = time.process_time()
            advice = advisor.step(snapshot)
            spent.append(1000 * (time.process_time() - began))
            board.obey(advice)
        case = f"ties {'closed' if closed else 'open'}, reserve {reserve}"
        print(f"{case:36} mean {np.mean(spent):.2f} ms, 99th percentile {np.percentile(spent, 99):.2f} ms")


if __name__ == "__main__":
    main()
