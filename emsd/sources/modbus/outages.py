"""Logs a signal's outage once when it begins and once when it ends."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from emsd.service.log import abridged

# An outage ends only after this many good polls in a row, so that a loose wire does not fill the log.
GOOD_POLLS = 3

log = logging.getLogger(__name__)


class Outages:
    def __init__(self, device_of: Mapping[str, str]) -> None:
        self._device_of = device_of
        self._good_polls: dict[str, int] = {}

    def note(self, problems: Mapping[str, str]) -> None:
        """Takes one poll's problems by signal. Signals that share a device and a cause share a line."""
        begun: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, problem in problems.items():
            if name not in self._good_polls:
                begun[self._device_of[name], problem].append(name)
            self._good_polls[name] = 0
        for (device, problem), names in begun.items():
            log.warning("%s: %s; missing: %s", device, problem, abridged(names, ", "))

        ended: dict[str, list[str]] = defaultdict(list)
        for name in [name for name in self._good_polls if name not in problems]:
            self._good_polls[name] += 1
            if self._good_polls[name] == GOOD_POLLS:
                del self._good_polls[name]
                ended[self._device_of[name]].append(name)
        for device, names in ended.items():
            log.info("%s: reading again: %s", device, abridged(names, ", "))
