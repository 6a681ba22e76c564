import pytest

from emsd.advice import Action, Reason, Status
from emsd.plant import Consumer, Costs, Mode, Plant, Pms, Reserve, Section, Tie
from emsd.schedule.guards import START_GUARDS, STOP_GUARDS
from tests.manual import DOCS, assert_generated, table
from tests.sea import MAPPED, Vessel, gensets, plant, reasons, starts, stops

# With shortfalls free of charge the planner wants every set off, so whatever runs is a guard's doing.
FREE = Costs(start=0, short_minute=0, overload_minute=0)


def two_online(**keys):
    ship = Vessel(plant(450, 450, 450, costs=FREE, **keys))
    ship.put_online("DG1", "DG2")
    return ship


def dp2(**keys):
    return Plant(
        gensets=gensets(2200, 2200, 1400, 1400),
        sections=(Section("port", ("DG1", "DG3")), Section("stbd", ("DG2", "DG4"))),
        ties=(Tie(("port", "stbd"), MAPPED),),
        modes={"dp": Mode(MAPPED, Reserve.LARGEST_SECTION, min_sets=2)},
        **keys,
    )


@pytest.mark.parametrize(
    ("keys", "signals", "reason"),
    [
        ({"modes": {"dp": Mode(True)}}, {}, Reason.MODE_FORBIDS_STOP),
        ({"modes": {"Manoeuvring": Mode(MAPPED)}}, {"Manoeuvring.when": 1}, Reason.MODE_FORBIDS_STOP),
        ({"modes": {"canal": Mode(True, min_sets=2)}}, {}, Reason.MIN_SETS),
        ({"modes": {"secured": Mode(True, Reserve.LARGEST_SET)}}, {}, Reason.MODE_RESERVE),
        ({"stop_block": MAPPED}, {"stop_block": 1}, Reason.STOP_BLOCKED),
        ({"stop_block": MAPPED}, {"stop_block": None}, Reason.DOUBTFUL_DATA),
        ({"consumers": (Consumer("crane", 300, MAPPED),)}, {"crane.request": 1}, Reason.CONSUMER_REQUEST),
        ({}, {"DG1.auto": 0, "DG2.auto": 0}, Reason.MANUAL),
        ({"pms": Pms(start_pct=30, stop_pct=20), "stops": True}, {}, Reason.PMS_WOULD_REVERSE),
    ],
)
def test_a_guard_that_holds_a_stop_back_names_itself(keys, signals, reason):
    said = two_online(**keys).sail(150, minutes=7, signals=signals)
    assert stops(said) == []
    assert said[-1].hint.reason is reason
    assert said[-1].keep_running


def test_without_a_guard_the_same_set_stops_as_soon_as_emsd_is_warm():
    said = two_online().sail(150, minutes=7)
    assert (said[28].hint.reason, said[29].hint.action) == (Reason.WARMING_UP, Action.STOP)


def test_one_raw_peak_keeps_a_set_on_for_five_minutes_though_the_filter_removes_it():
    ship = two_online()
    said = ship.sail(150, minutes=4) + ship.sail(600, minutes=0)
    after = ship.sail(150, minutes=6)
    assert after[0].smoothed.replaced
    assert stops(said + after[:30]) == []
    assert (after[29].hint.reason, after[30].hint.action) == (Reason.RECENT_PEAK, Action.STOP)


def test_a_set_runs_its_minimum_time():
    ship = Vessel(plant(450, 450, costs=FREE, modes={"canal": Mode(MAPPED, min_sets=2)}))
    ship.sail(150, minutes=1, signals={"canal.when": 1})
    said = ship.sail(150, minutes=11, signals={"canal.when": 0, "DG1.auto": 0})
    assert Reason.MIN_RUN in reasons(said)
    assert sum("DG2" in bus.online for bus in said) == 61


def test_a_load_that_stands_still_withdraws_a_stop_before_it_counts_as_frozen():
    ship = Vessel(plant(450, 450, costs=FREE), obeys=False)
    ship.put_online("DG1", "DG2")
    assert stops(ship.sail(150, minutes=6))
    said = [ship.tick({"load_kw": 150}) for _ in range(30)]
    assert stops(said[7:]) == []
    assert (said[-2].status, said[-1].status, said[-1].load_kw) == (Status.OK, Status.DEGRADED, 150)


def test_a_heavy_consumer_gets_its_power_before_it_starts():
    ship = Vessel(plant(450, 450, 450, costs=FREE, consumers=(Consumer("crane", 300, MAPPED),)))
    hint = ship.sail(200, minutes=0, signals={"crane.request": 1})[0].hint
    assert hint.text == "Start DG2: crane asks for 300 kW"


def test_in_dp_with_the_tie_open_each_side_can_carry_the_whole_load():
    ship = Vessel(dp2(costs=FREE))
    transit = {"port-stbd.closed": 1, "dp.when": 0}
    ship.sail({"port": 800, "stbd": 700}, minutes=6, signals=transit)
    assert ([bus.name for bus in ship.said[-1].sections], ship.online) == (["port+stbd"], ["DG1"])
    ship.sail({"port": 800, "stbd": 700}, minutes=2, signals=transit | {"dp.when": 1})
    assert ship.online == ["DG1", "DG2"]
    ship.sail({"port": 1200, "stbd": 1100}, minutes=2, signals={"port-stbd.closed": 0, "dp.when": 1})
    assert ([bus.name for bus in ship.said[-1].sections], len(ship.online)) == (["port", "stbd"], 4)


def test_what_is_unread_is_taken_at_its_worst():
    ship = Vessel(dp2())
    ship.sail({"port": 300, "stbd": 300}, minutes=0, signals={"port-stbd.closed": None, "dp.when": None})
    assert [(bus.name, bus.modes, bus.status) for bus in ship.said[-1].sections] == [
        ("port", ("dp",), Status.DEGRADED),
        ("stbd", ("dp",), Status.DEGRADED),
    ]


@pytest.mark.parametrize("online", [("DG1", "DG2"), ("DG1", "DG2", "DG3", "DG4")])
def test_two_buses_do_not_both_start_or_stop_the_one_set_that_the_plant_lacks_or_can_spare(online):
    sections = (Section("port", ("DG1", "DG3")), Section("stbd", ("DG2", "DG4")))
    ship = Vessel(plant(450, 450, 450, 450, costs=FREE, sections=sections, modes={"canal": Mode(True, min_sets=3)}))
    ship.put_online(*online)
    ship.sail({"port": 100, "stbd": 100}, minutes=8)
    counts = [sum(len(bus.online) for bus in advice.sections) for advice in ship.said]
    assert set(counts) == {len(online), 3}
    assert counts[-1] == 3


def test_with_stops_left_to_the_pms_only_the_keep_running_bit_falls():
    ship = two_online(stops=False)
    bus = ship.sail(150, minutes=7)[-1]
    assert (bus.hint.action, bus.hint.reason, bus.keep_running) == (Action.HOLD, Reason.PMS_STOPS, False)
    assert [genset.keep_running for genset in bus.gensets] == [True, False, False]


@pytest.mark.parametrize("wired", [False, True])
def test_an_early_start_is_hinted_only_if_the_pms_would_not_undo_it(wired):
    ship = Vessel(plant(450, 450, pms=Pms(stop_block_wired=wired), costs=Costs(overload_minute=1e6)))
    said = [bus for load_kw in (80, 300, 80, 300, 100) for bus in ship.sail(load_kw, minutes=3)]
    assert (starts(said), stops(said), len(ship.online)) == (["DG2"] * wired, [], 1 + wired)
    assert wired or said[-1].hint.reason is Reason.PMS_WOULD_REVERSE


def test_the_manual_lists_the_guards_and_every_reason():
    rows = [(f"`{rule.reason}`", rule.rule) for rule in START_GUARDS]
    assert_generated("hints.md", "start guards", table(("Reason", "A start is hinted, whatever it costs"), rows))
    rows = [(f"`{rule.reason}`", rule.rule) for rule in STOP_GUARDS]
    assert_generated("hints.md", "stop guards", table(("Reason", "No stop is hinted while"), rows))
    page = (DOCS / "hints.md").read_text(encoding="utf-8")
    assert [reason for reason in Reason if f"| `{reason}` |" not in page] == []


@pytest.mark.parametrize("lost", ["port-stbd.closed", "dp.when"])
def test_one_lost_reading_starts_nothing_and_a_lasting_loss_does(lost):
    ship, loads, transit = Vessel(dp2()), {"port": 800, "stbd": 700}, {"port-stbd.closed": 1, "dp.when": 0}
    for minutes, wrong in (6, {}), (0.3, {lost: None}), (2, {}):
        ship.sail(loads, minutes, transit, wrong)
    assert ship.board.starts == 0
    ship.sail(loads, 0.5, transit, {lost: None})
    assert ship.board.starts == 1


def test_unread_breakers_are_no_call_to_reduce_the_load():
    ship = Vessel(Plant(gensets=gensets(450, 450, online=MAPPED)))
    ship.sail(600, minutes=1)
    hint = ship.sail(600, minutes=1, wrong={"DG1.online": None, "DG2.online": None})[-1].hint
    assert hint.reason is Reason.DOUBTFUL_DATA
    assert hint.text == "Hold: the state of DG1 and DG2 is not known, so check the reserve"


def test_a_stop_waits_a_few_minutes_for_the_set_that_is_last_in_priority():
    ship = Vessel(plant(450, 450, costs=FREE))
    ship.sail(150, minutes=1), ship.put_online("DG2")
    assert stops(ship.sail(150, minutes=11)) == ["DG2"]


def test_a_guard_names_itself_also_when_the_set_is_worth_keeping():
    ship = Vessel(plant(450, 450, modes={"dp": Mode(True)}))
    ship.sail(600, minutes=3)
    assert ship.sail(200, minutes=6)[-1].hint.reason is Reason.MODE_FORBIDS_STOP


def test_a_lost_reading_does_not_hold_back_a_start_that_is_needed_anyway():
    ship = Vessel(plant(450, 450, 450, modes={"dp": Mode(MAPPED)}))
    ship.sail(300, minutes=2, signals={"dp.when": 0})
    assert starts(ship.sail(600, minutes=0, signals={"dp.when": None})) == ["DG2"]
