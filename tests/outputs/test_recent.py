import pytest
from msgspec import structs

from emsd.outputs.links import Links
from emsd.outputs.recent import KEPT_HINTS, KEPT_TICKS, Recent
from emsd.signals import Signal
from emsd.snapshot import Snapshot
from tests.outputs.plants import DEPARTURE, DEVICES, Watch, one_section, two_sections


def test_a_tie_that_moves_is_no_step_in_the_trend():
    watch, recent = Watch(two_sections()), Recent(10)
    for tied in (False, False, True):
        recent.add(watch.read(100, 200, tied=tied)[1])
    assert recent.trend(("port", "stbd"), 60).load_kw == [300, 300, 300]
    recent.add(watch.read(100, 200)[1])
    assert recent.trend(("port",), 60).load_kw == [100, 100, None, 100]


def test_skipped_and_unread_ticks_are_gaps():
    watch, recent = Watch(one_section()), Recent(10)
    recent.add(watch.read(500)[1])
    watch.tick += 3
    for _, advice in (watch.read(510), watch.read_nothing(), watch.read(520)):
        recent.add(advice)
    trend = recent.trend(("main",), 60)
    assert list(zip(trend.ago, trend.load_kw, strict=True)) == [(6, 500), (3, None), (2, 510), (1, None), (0, 520)]
    assert recent.trend(("main",), 5).ago == [2, 1, 0]


def test_a_hint_that_repeats_is_listed_once_and_then_ends():
    watch, recent = Watch(one_section()), Recent(10)
    advices = [watch.read(850 + tick)[1] for tick in range(3)]
    for advice in advices:
        recent.add(advice)
    [past] = recent.hints
    assert (past.hint, past.since, past.until) == (advices[0].sections[0].hint, DEPARTURE, None)
    _, followed = watch.read(850, online=("DG1", "DG2", "DG3"))
    recent.add(followed)
    assert [past.until for past in recent.hints] == [followed.time]


def test_each_load_is_checked_against_the_forecast_made_a_minute_before():
    _, advice = Watch(one_section()).read(500)
    recent, bus = Recent(10), advice.sections[0]
    for tick in range(46):
        assert (recent.accuracy(("main",)) is None) == (tick < 36)
        ramp = [10.0 * (tick + step) for step in range(1, 31)]
        forecast = structs.replace(bus.forecast, p10=[kw - 5 for kw in ramp], p50=ramp, p90=[kw + 5 for kw in ramp])
        now = structs.replace(bus, load_kw=10.0 * tick + (8 if tick % 4 == 0 else 0), forecast=forecast)
        recent.add(structs.replace(advice, sequence=tick, sections=(now,)))
    assert structs.astuple(recent.accuracy(("main",))) == pytest.approx((60, 40, 0.75, 2))


def test_memory_is_bounded():
    watch, recent = Watch(one_section()), Recent(10)
    advices = [watch.read(850)[1], watch.read_nothing()[1]]
    for tick in range(2 * KEPT_TICKS):
        recent.add(structs.replace(advices[tick % 2], sequence=tick))
    assert (len(recent.samples), len(recent.hints)) == (KEPT_TICKS, KEPT_HINTS)


def test_each_devices_link_is_judged_by_its_own_signals():
    plant = structs.replace(
        one_section(), load_kw=Signal("meter", address=0), devices=DEVICES | {"meter": DEVICES["msb"]}
    )
    links, signals = Links(plant), dict.fromkeys(plant.signals(), 0.0)
    links.add(Snapshot(0, DEPARTURE, signals | {"load_kw": None}))
    assert [(link.device, link.state) for link in links.all] == [("meter", "lost"), ("msb", "ok")]
    links.add(Snapshot(1, DEPARTURE, signals | {"DG2.online": None}))
    assert [(link.state, link.missing, link.missed_reads) for link in links.all] == [
        ("ok", (), 1),
        ("partial", ("DG2.online",), 1),
    ]
