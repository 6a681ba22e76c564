import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from emsd.config import load_live_config
from emsd.errors import InputError
from emsd.plant import Genset, Plant, Pms, Section, Tie
from emsd.sim import orders
from emsd.sim.configuration import hurried, save_configuration
from emsd.sim.mishaps import DESCRIPTIONS, Breakdown, Mishap
from emsd.sim.server import DeviceServer
from emsd.sim.ship import PLANT, Ship, flag, measurement, ship_config
from emsd.sim.simulation import Simulation
from emsd.sim.switchboard import Switchboard
from emsd.sim.voyage import ITINERARIES
from emsd.sources.modbus.poller import Poller
from tests.manual import assert_generated, table

IN_HARBOUR = Ship(itinerary=ITINERARIES["short"])


@pytest.fixture
async def simulation():
    async with DeviceServer(PLANT.signals()) as server:
        yield Simulation(IN_HARBOUR, Switchboard.pms_alone(PLANT, 10), server)


async def polls(simulation, count):
    async with Poller(simulation.server.devices, simulation.signals) as poller:
        seen = []
        for _ in range(count):
            simulation.step()
            seen.append(await poller.poll(10))
        return seen


async def test_faults_hold_from_their_first_tick_until_just_before_their_last(simulation):
    simulation.plan(Mishap.parse("nan:load_kw@2-4"), Mishap.parse("trip:DG1@3-6"))
    seen = await polls(simulation, 7)
    assert [tick["load_kw"] is None for tick in seen] == [0, 0, 1, 1, 0, 0, 0]
    assert [tick["DG1.available"] for tick in seen] == [1, 1, 1, 0, 0, 0, 1]
    assert seen[3]["DG1.online"] == 0


async def test_a_held_load_is_shared_by_the_sets_and_starts_another_through_the_pms(simulation):
    simulation.step()
    assert orders.answer(simulation, "set load_kw=1350\n") == "ok"
    seen = await polls(simulation, 12)
    assert all(tick["load_kw"] == pytest.approx(1350, rel=0.01) for tick in seen)
    assert len({tick["load_kw"] for tick in seen}) == 12
    assert (seen[0]["DG2.kw"], seen[-1]["DG2.kw"]) == (0, pytest.approx(675, rel=0.01))
    assert orders.answer(simulation, "release") == "ok"
    assert (await polls(simulation, 1))[0]["load_kw"] < 600


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("set load_kw=900 DG9.kw=1", "no signal 'DG9.kw'"),
        ("set load_kw = 900", "no spaces"),
        ("set load_kw=nan", "expected a signal and a number"),
        ("fault silent trip", "needs a genset"),
        ("fault nan:DG1", "cannot hit 'DG1'"),
        ("set 'load", "quotation"),
        ("help", "the orders are"),
    ],
)
async def test_a_wrong_order_is_refused_whole(simulation, line, complaint):
    assert complaint in orders.answer(simulation, line)
    assert (await polls(simulation, 1))[0]["load_kw"] < 600


async def test_another_plant_gets_the_load_by_its_ratings_and_its_ties_closed():
    gensets = (Genset("A", 420, kw=measurement(0), auto=flag(4, 0)), Genset("B", 140, kw=measurement(2)))
    sections = (Section("port", ("A",)), Section("stbd", ("B",), load_kw=measurement(6)))
    plant = Plant(gensets=gensets, sections=sections, ties=(Tie(("port", "stbd"), flag(4, 1)),))
    async with DeviceServer(plant.signals()) as server:
        (seen,) = await polls(Simulation(IN_HARBOUR, Switchboard(plant, 10), server), 1)
    tenth = next(IN_HARBOUR.readings(10))["load_kw"] / 10
    expected = {"A.kw": tenth, "B.kw": 0, "stbd.load_kw": tenth / 4, "A.auto": 1, "port-stbd.closed": 1}
    assert seen == pytest.approx(expected)


def test_a_fault_is_read_as_people_type_it():
    assert Mishap.parse(" Trip:Port DG@5-9 ") == Mishap(Breakdown.TRIP, "Port DG", 5, 9)
    assert Mishap.parse("wrong_unit").kind == "wrong-unit"


@given(st.text(alphabet="@:-019 ²"))
def test_any_other_text_is_a_fault_or_a_plain_refusal(tail):
    try:
        mishap = Mishap.parse(f"silent{tail}")
    except InputError as error:
        assert "fault" in str(error)
    else:
        assert mishap.kind == "silent" and 0 <= mishap.start < mishap.end


def test_a_written_configuration_reads_back_the_same_and_replaces_no_other(tmp_path):
    config, path = hurried(ship_config(pms=Pms()), speed=20), tmp_path / "ship.yaml"
    save_configuration(config, path)
    save_configuration(config, path)
    with pytest.raises(InputError, match="left as it is"):
        save_configuration(structs.replace(config, stops=False), path)
    assert load_live_config(path) == config
    assert (config.period_s, config.gensets[0].start_s, config.pms.stop_delay_s) == (0.5, 3, 1.5)


def test_the_manual_lists_the_voyages_faults_orders_and_registers():
    def legs(itinerary):
        return ", ".join(f"{leg.phase} {leg.minutes} min ({leg.wind_m_s:g} m/s)" for leg in itinerary)

    def register(name, signal):
        return signal.address, signal.type if signal.bit is None else f"bit {signal.bit}", f"`{name}`"

    parts = {
        "voyages": table(
            ["`--voyage`", "Legs, with the mean wind"], [(f"`{n}`", legs(i)) for n, i in ITINERARIES.items()]
        ),
        "faults": table(["Fault", "What happens"], [(f"`{name}`", text) for name, text in DESCRIPTIONS.items()]),
        "orders": table(["Order", "Effect"], [(f"`{order.form}`", order.effect) for order in orders.ORDERS.values()]),
        "registers": table(["Address", "Type", "Signal"], sorted(register(*item) for item in PLANT.signals().items())),
    }
    for name, text in parts.items():
        assert_generated("simulator.md", name, text)
