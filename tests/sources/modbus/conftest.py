"""These tests race replies against time-outs, so their loop's clock counts only the time spent waiting in vain.

The devices share the loop with the poller. A busy computer holds up both, and so cannot make a reply late.
"""

import asyncio
import selectors


class Waits(selectors.DefaultSelector):
    total_s = 0.0

    def select(self, timeout=None):
        events = super().select(timeout)
        self.total_s += 1e-6 if events or not timeout else timeout
        return events


class UnhurriedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.waits = Waits()
        super().__init__(self.waits)

    def time(self):
        return self.waits.total_s


def pytest_asyncio_loop_factories():
    return {"unhurried": UnhurriedLoop}
