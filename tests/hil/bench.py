"""Applies each stimulus through the simulator or the operator, and watches the daemon's advice."""

import shlex
from contextlib import ExitStack, contextmanager

import click
from msgspec import structs

from emsd.advice import Status
from emsd.advisor import WARM_UP_SAMPLES
from emsd.config import load_live_config
from emsd.config.document import STANDARD_OUTPUT
from emsd.config.outputs import Address, Outputs
from emsd.quality import FROZEN_TICKS
from emsd.signals import Role, role_of
from emsd.sim.configuration import save_configuration
from tests.hil.processes import PATIENCE_S, Daemon, Failed, NotRun, Simulator
from tests.hil.rig import Stage

FAULTS = {
    "silent": ("Unplug the Modbus cable of {}.", "Plug the Modbus cable of {} in again."),
    "frozen": (
        "Make the values of {} stand still, heartbeat too, while it answers.",
        "Let the values of {} move again.",
    ),
}


def ask_at_terminal(request):
    """None if the operator has done it, and otherwise the reason. Enter alone is no answer."""
    click.echo(f"\nOPERATOR: {request}")
    while True:
        word, _, reason = click.prompt("Type done, or skip and a reason").strip().partition(" ")
        if word.lower() == "done" and not reason:
            return None
        if word.lower().rstrip(":,") == "skip":
            return f"skipped by the operator: {reason or 'no reason given'}"


def ask_nobody(request):
    return "it needs an operator at the real equipment"


def instruction(name, value):
    if role_of(name) is Role.POWER:
        return f"make {name} read {value:.0f} kW"
    return f"make {name} read {value:.0f} ({'on or closed' if value else 'off or open'})"


def described(bus):
    load = "no load" if bus.load_kw is None else f"{bus.load_kw:g} kW"
    hint = " ".join([bus.hint.action, *bus.hint.gensets])
    faults = "".join(f"; {fault}" for fault in bus.faults)
    return f"{bus.status}, {load} on {' '.join(bus.online) or 'no set'}, hint {hint} ({bus.hint.reason}){faults}"


class Bench(ExitStack):
    """`notes` gathers what the present step did and saw."""

    def __init__(self, rig, config, folder, ask):
        super().__init__()
        self.rig, self.config, self.folder, self.ask = rig, config, folder, ask
        self.stage = Stage(config)
        self.signals = config.signals()
        # The rig's allowance comes on top of what the daemon may need by design: to warm up, or to let a set rest.
        warm_up_s = max(WARM_UP_SAMPLES, FROZEN_TICKS) * config.live_period_s
        self.patience_s = rig.within_s + max(warm_up_s, *(genset.min_off_s for genset in config.gensets))
        self.real_values = {}
        self.notes = []
        self.simulator = self.daemon = self.advice = None
        self.faults_left_in = []

    def start_simulator(self):
        """Returns the configuration, with the simulated devices where they are now."""
        written = self.folder / "simulated.yaml"
        period_s = min(1.0, max(0.01, self.config.live_period_s / 2))
        self.simulator = Simulator(self.rig.config, self.rig.simulated, period_s, written)
        self.callback(self.simulator.kill)
        if not self.simulator.output.find("A simulated ship"):
            raise NotRun(f"the simulator did not start: {self.simulator.last_words()}")
        return load_live_config(written)

    def prepare(self):
        """The daemon gets outputs and a journal of its own, so that no real PMS hears a test's hints."""
        config = self.start_simulator() if self.rig.simulated else self.config
        outputs = Outputs(jsonl=STANDARD_OUTPUT, modbus=Address("127.0.0.1:0"))
        config = structs.replace(config, outputs=outputs, state_dir=self.folder / "state")
        save_configuration(config, self.folder / "emsd.yaml")

    def start_daemon(self):
        """Returns its first advice."""
        self.daemon = Daemon(self.folder / "emsd.yaml")
        self.callback(self.daemon.kill)
        for advice in self.daemon.advices(PATIENCE_S):
            return advice
        raise Failed(f"no advice within {PATIENCE_S} s of starting")

    def set_scene(self, scene):
        values = self.stage.signals(scene)
        real = {name: value for name, value in values.items() if self.signals[name].device in self.rig.equipment}
        if simulated := [f"{name}={value:g}" for name, value in values.items() if name not in real]:
            self.simulator.order(shlex.join(["set", *simulated]))
        if self.faults_left_in:
            self.operate(" ".join(self.faults_left_in))
            self.faults_left_in = []
        changes = {name: value for name, value in real.items() if self.real_values.get(name) != value}
        if changes:
            # A request that is given up half-way leaves these unknown. What closes or rises is asked for first.
            self.real_values = {name: value for name, value in self.real_values.items() if name not in changes}
            ordered = sorted(changes, key=lambda name: (changes[name] == 0, role_of(name) is Role.POWER))
            self.operate("; ".join(f"on {self.signals[n].device}, {instruction(n, changes[n])}" for n in ordered) + ".")
            self.real_values |= changes
        flags = "".join(f", {name} = {value:g}" for name, value in scene.flags.items())
        self.notes.append(f"Set: {scene.load_kw:.0f} kW on {' '.join(scene.online)}{flags}")

    def operate(self, request):
        if refusal := self.ask(request):
            raise NotRun(refusal)
        self.notes.append(f"Operator: {request}")

    @contextmanager
    def fault(self, name, devices):
        """The operator is asked to mend a real fault before the next scene, whatever becomes of this step."""
        cause, mend = FAULTS[name]
        simulated = [device for device in devices if device in self.rig.simulated]
        for device in devices:
            if device not in simulated:
                self.operate(cause.format(device))
                self.faults_left_in.append(mend.format(device))
        if simulated:
            self.simulator.order(shlex.join(["fault", *(f"{name}:{device}" for device in simulated)]))
            self.notes.append(f"Simulator: {', '.join(simulated)} {name}")
        try:
            yield
        finally:
            if simulated:
                self.simulator.order("clear")

    def buses(self, within_s):
        """The first genset's bus in each advice from now on."""
        if self.daemon is None:
            raise NotRun("the daemon was not started")
        self.daemon.output.drain()
        section = self.stage.layout.section_of[self.stage.lead]
        for advice in self.daemon.advices(within_s):
            self.advice = advice
            yield next(bus for bus in advice.sections if section in bus.members)

    def expect(self, condition, within_s=None):
        within_s, bus = within_s or self.patience_s, None
        for bus in self.buses(within_s):
            if condition(bus):
                self.notes.append(f"Tick {self.advice.sequence}: {described(bus)}")
                return bus
        raise Failed(f"not within {within_s:g} s; " + (f"the last was: {described(bus)}" if bus else "no advice came"))

    def expect_throughout(self, ticks, condition, *, among=lambda bus: bus.status is Status.OK):
        """In each of the next `ticks` advices that are `among` those that it is about."""
        seen = 0
        for bus in filter(among, self.buses(self.patience_s)):
            if not condition(bus):
                raise Failed(f"in tick {self.advice.sequence}: {described(bus)}")
            seen += 1
            if seen == ticks:
                self.notes.append(f"So in {ticks} ticks, up to tick {self.advice.sequence}")
                return
        raise Failed(f"only {seen} of {ticks} advices came that could be judged")
