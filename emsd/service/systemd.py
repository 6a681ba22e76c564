"""The notify protocol of sd_notify(3). Outside systemd it does nothing."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

FEEDS_PER_TIMEOUT = 4


def notify(state: str) -> None:
    """Never blocks: if the manager is not listening, the message is lost."""
    address = os.environ.get("NOTIFY_SOCKET", "")
    if address.startswith(("/", "@")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_timeout_s() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return int(microseconds) / 1e6 if ours and microseconds.isdecimal() and int(microseconds) else None


@asynccontextmanager
async def supervised(tick_within_s: float) -> AsyncIterator[Callable[[], None]]:
    """Report readiness, and yield what the loop must call after each tick.

    The watchdog is fed at its own pace for as long as no tick is overdue, so one `WatchdogSec` suits any period.
    """
    last_tick_s = time.monotonic()

    def ticked() -> None:
        nonlocal last_tick_s
        last_tick_s = time.monotonic()

    async def feed() -> None:
        while timeout_s := watchdog_timeout_s():
            if time.monotonic() - last_tick_s < tick_within_s:
                notify("WATCHDOG=1")
            await asyncio.sleep(timeout_s / FEEDS_PER_TIMEOUT)

    notify("READY=1")
    feeding = asyncio.create_task(feed())
    try:
        yield ticked
    finally:
        feeding.cancel()
        notify("STOPPING=1")
