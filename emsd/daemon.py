"""The daemon: every period it polls the plant, asks the advisor, and publishes the advice."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack, closing
from pathlib import Path

from emsd.advice import VALID_PERIODS, Advice
from emsd.advisor import Advisor
from emsd.config import Config
from emsd.config.model import live_network
from emsd.forecast.models import DEFAULT_MODEL
from emsd.journal.directory import StateDirectory
from emsd.journal.format import Setup, plant_of
from emsd.journal.recorder import Recorder
from emsd.journal.resume import resume
from emsd.outputs.jsonl import JsonLines
from emsd.outputs.network import Publish, open_network_outputs
from emsd.service.log import StandingFault
from emsd.service.pace import Pace
from emsd.service.status import StatusLog
from emsd.service.stopping import until_signalled
from emsd.service.systemd import supervised
from emsd.snapshot import Snapshot
from emsd.sources.modbus.poller import Poller

log = logging.getLogger(__name__)


async def run(
    config: Config,
    *,
    ticks: int | None = None,
    speed: float = 1.0,
    observers: Sequence[Publish] = (),
    poll_s: float | None = None,
    linger_s: float = 0.0,
) -> None:
    """Advise until SIGTERM or SIGINT, or until `ticks` advices are published.

    With `speed` above 1, ticks come that much faster, while time labels and timers still count whole periods.
    `poll_s` then says how long a poll may take, if the default does not suit, and `linger_s` how long the run rests
    on each new start or stop hint, so that a person can read it.
    `observers` hear each advice after the outputs. An exception from one of them ends the run.
    """
    with ExitStack() as files:
        daemon = Daemon(config, files, speed, poll_s)
        await until_signalled(daemon.serve(ticks, observers, linger_s))


class Daemon:
    def __init__(self, config: Config, files: ExitStack, speed: float, poll_s: float | None) -> None:
        self.config, self.files = config, files
        period_s, model = config.live_period_s, config.model or DEFAULT_MODEL
        self.advisor = Advisor(config, live_network(config), period_s)
        self.outputs: list[Publish] = [StatusLog().publish]
        self.recorder: Recorder | None = None
        first_tick = 0
        if config.outputs.jsonl:
            self.outputs.append(files.enter_context(JsonLines(config.outputs.jsonl)).publish)
        if config.state_dir:
            directory = files.enter_context(closing(StateDirectory(config.state_dir)))
            setup = Setup(plant_of(config), period_s, str(Path(model).absolute()) if Path(model).suffix else model)
            first_tick = resume(directory, setup, self.advisor)
            self.recorder = files.enter_context(Recorder(directory, setup, config.journal, self.advisor.save))
            self.outputs.append(self.recorder.publish)
        self.pace = Pace(period_s, speed, first_tick, poll_s)

    async def serve(self, ticks: int | None, observers: Sequence[Publish], linger_s: float) -> None:
        valid_s = VALID_PERIODS * self.pace.longest_period_s + linger_s
        async with AsyncExitStack() as stack:
            stack.enter_context(self.files)  # so that a second signal cannot cut the journal's last commit short
            poller = await stack.enter_async_context(Poller(self.config.devices, self.config.signals()))
            network_outputs = await stack.enter_async_context(open_network_outputs(self.config, valid_s))
            ticked = await stack.enter_async_context(supervised(tick_within_s=valid_s))
            listeners = [*map(contained, [*network_outputs, *self.outputs]), *observers]
            log.info("Advising every %g s with %s", self.pace.period_s, self.advisor.network.name)
            published = 0
            standing: set[tuple[str, ...]] = set()
            while published != ticks:
                snapshot = await self.read(poller)
                advice = self.advise(snapshot)
                for publish in listeners:
                    publish(snapshot, advice)
                ticked()
                published += 1
                hinted = {bus.hint.gensets for bus in advice.sections if bus.hint.gensets}
                if linger_s and hinted - standing:
                    await asyncio.sleep(linger_s)
                standing = hinted

    async def read(self, poller: Poller) -> Snapshot:
        pace = self.pace
        expected = pace.tick + 1
        while True:
            await pace.next_tick()
            time = pace.label()
            signals = await poller.poll(pace.poll_s())
            if not pace.overtaken():
                break
        if pace.tick != expected:
            log.warning("Ticks were skipped, because the computer was stalled or suspended")
        return Snapshot(pace.tick, time, signals)

    def advise(self, snapshot: Snapshot) -> Advice:
        """A state that breaks the advisor would break it after a restart too, so it is given up."""
        try:
            return self.advisor.step(snapshot)
        except Exception:
            log.exception("The advisor failed. History and learning start afresh")
        self.advisor.forget()
        if self.recorder:
            self.recorder.checkpoint(afresh=True)
        return self.advisor.step(snapshot)


def contained(publish: Publish) -> Publish:
    """An output whose failure is logged once and reaches nothing else."""
    name = getattr(publish, "__qualname__", type(publish).__name__)
    fault = StandingFault(log, f"The output {name} works again")

    def publish_or_report(snapshot: Snapshot, advice: Advice) -> None:
        try:
            publish(snapshot, advice)
        except Exception as error:
            fault.report(f"The output {name} failed. The advice goes on", error)
        else:
            fault.clear()

    return publish_or_report
