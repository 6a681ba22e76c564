"""The `emsd` command."""

import importlib
import os
import pkgutil
from types import ModuleType

import click

from emsd import commands
from emsd.errors import InputError


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """A package's modules as commands: `check.py` defines `check`. Bad input exits 2 with one message."""

    def __init__(self, package: ModuleType, summary: str) -> None:
        super().__init__(help=summary, context_settings={"help_option_names": ["-h", "--help"]})
        self.package = package
        click.version_option(package_name="emsd")(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(self.package.__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{self.package.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        # OpenBLAS spins a thread per core, which costs our small matrices fifty times their work.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error


main = Commands(commands, "Forecast a ship's load and advise which genset to start or stop.")
