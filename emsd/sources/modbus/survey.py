"""Reads every signal once and, for one that looks wrong, looks for a mapping that would look right."""

from collections.abc import Mapping

from msgspec import Struct, structs

from emsd.config import Config
from emsd.config.devices import Device
from emsd.signals import Role, Signal, role_of
from emsd.sources.modbus.expectations import Expectation, expectations
from emsd.sources.modbus.poller import Poller, Reading
from emsd.sources.modbus.variants import Change, variants

PATIENCE_S = 120.0
MOST_SUGGESTIONS = 6


class Suggestion(Struct, frozen=True):
    change: Change
    reading: Reading


class Finding(Struct, frozen=True):
    """`doubt` says why a value that was read looks wrong."""

    name: str
    signal: Signal
    reading: Reading
    doubt: str | None = None
    suggestions: tuple[Suggestion, ...] = ()

    @property
    def problem(self) -> str | None:
        return self.reading.problem or self.doubt


async def survey(config: Config) -> list[Finding]:
    signals = {name: signal for name, signal in config.signals().items() if signal.device is not None}
    readings = await read_patiently(config.devices, signals)
    expected = expectations(config, {name: reading.value for name, reading in readings.items()})
    findings = []
    for name, signal in signals.items():
        reading, expectation = readings[name], expected.get(name)
        if expectation and reading.answered and (reading.value is None or not expectation.admits(reading.value)):
            suggestions = await suggest(config.devices, name, signal, expectation)
            findings.append(Finding(name, signal, reading, f"looks wrong: {expectation.text}", suggestions))
        else:
            findings.append(Finding(name, signal, reading))
    return findings


async def read_patiently(devices: Mapping[str, Device], signals: Mapping[str, Signal]) -> dict[str, Reading]:
    """A second poll gets what the first one had to learn how to ask for."""
    async with Poller(devices, signals) as poller:
        first = await poller.read(PATIENCE_S)
        if all(reading.answered for reading in first.values()):
            return first
        second = await poller.read(PATIENCE_S)
    return {name: reading if reading.answered else second[name] for name, reading in first.items()}


async def suggest(
    devices: Mapping[str, Device], name: str, signal: Signal, expectation: Expectation
) -> tuple[Suggestion, ...]:
    tried = list(variants(signal, flag=role_of(name) is Role.FLAG))
    unmerged = {key: structs.replace(device, max_registers=1) for key, device in devices.items()}
    readings = await read_patiently(unmerged, {f"{index}.{name}": other for index, (_, other) in enumerate(tried)})
    found: dict[object, Suggestion] = {}
    for (change, other), reading in zip(tried, readings.values(), strict=True):
        if reading.value is not None and expectation.is_evidence(reading.value):
            found.setdefault((other.table, other.address, other.bit, reading.value), Suggestion(change, reading))
    # Half of a float beside an empty register looks nearly right, so a reading with no empty word is likelier.
    likeliest = sorted(found.values(), key=lambda each: (len(each.change), each.reading.words.count(0)))
    return tuple(likeliest[:MOST_SUGGESTIONS])
