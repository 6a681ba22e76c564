"""The `emsd-tools` command."""

from emsd.cli import Commands
from emsd_tools import commands

main = Commands(commands, "Train, export and back-test emsd's models ashore.")
