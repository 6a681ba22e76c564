"""Tells the log and `systemctl status` when a bus's status changes."""

import logging

from emsd.advice import Advice, Status
from emsd.service.log import abridged
from emsd.service.systemd import notify
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)


class StatusLog:
    def __init__(self) -> None:
        self._statuses: dict[str, Status] = {}

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        statuses = {section.name: section.status for section in advice.sections}
        if statuses == self._statuses:
            return
        for section in advice.sections:
            if section.status != self._statuses.get(section.name):
                level = logging.INFO if section.status in (Status.OK, Status.WARMING_UP) else logging.WARNING
                log.log(level, "%s", abridged([f"Bus {section.name}: {section.status}", *section.faults], "; "))
        notify("STATUS=" + ", ".join(f"{name}: {status}" for name, status in statuses.items()))
        self._statuses = statuses
