"""Ending on SIGTERM or SIGINT."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from typing import Any

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
PATIENCE_S = 2.0


async def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """Run `work` until it ends or a signal cancels it. A part that hangs while it closes is cancelled in its turn."""
    loop = asyncio.get_running_loop()
    task = loop.create_task(work)
    stop = asyncio.Event()
    task.add_done_callback(lambda _: stop.set())
    on_main_thread = threading.current_thread() is threading.main_thread()
    earlier_handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS if on_main_thread}
    for number in earlier_handlers:
        loop.add_signal_handler(number, stop.set)
    try:
        await stop.wait()
    finally:
        while task.cancel():
            await asyncio.wait([task], timeout=PATIENCE_S)
        for number, handler in earlier_handlers.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)
    if not task.cancelled():
        task.result()
