"""The CPU time of a poll, and how far a poll overruns its deadline under each fault. The devices are simulated."""

import asyncio
import logging
import multiprocessing
import statistics
import time
from multiprocessing.connection import Connection

from emsd.config.devices import Transport
from emsd.signals import Signal, Table, ValueType
from emsd.sim.faults import Fault
from emsd.sim.server import DeviceServer
from emsd.sources.modbus.poller import Poller

POLLS = 200
SHORT_POLL_S = 0.04


def register_map(devices: int, each: int) -> dict[str, Signal]:
    return {
        f"set{device}-{index}.kw": Signal(f"device{device}", Table.HOLDING, 4 * index, ValueType.FLOAT32)
        for device in range(devices)
        for index in range(each)
    }


def serve(signals: dict[str, Signal], transport: Transport, pipe: Connection) -> None:
    async def until_told() -> None:
        async with DeviceServer(signals, transport=transport) as server:
            server.update(dict.fromkeys(signals, 742.0))
            pipe.send(server.devices)
            await asyncio.to_thread(pipe.recv)

    asyncio.run(until_told())


async def cpu_ms(signals: dict[str, Signal], transport: Transport) -> float:
    """The server has a process of its own, so that only the poller's time is counted."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(signals, transport, theirs), daemon=True)
    server.start()
    async with Poller(ours.recv(), signals) as poller:
        began_s = time.process_time()
        for _ in range(POLLS):
            assert None not in (await poller.poll(8)).values()
        spent_s = time.process_time() - began_s
    ours.send(None)
    server.join()
    return 1000 * spent_s / POLLS


async def overruns_ms(transport: Transport) -> list[float]:
    signals = register_map(3, 4)
    overruns = []
    async with DeviceServer(signals, transport=transport) as server, Poller(server.devices, signals) as poller:
        server.update(dict.fromkeys(signals, 742.0))
        for fault in Fault:
            server.inject(fault, seconds=0.1)
            for _ in range(10):
                began_s = time.monotonic()
                await poller.poll(SHORT_POLL_S)
                overruns.append(1000 * max(0.0, time.monotonic() - began_s - SHORT_POLL_S))
            server.clear()
    return overruns


async def main() -> None:
    logging.disable()
    for transport in (Transport.TCP, Transport.RTU):
        for devices, each in ((1, 4), (8, 25)):
            spent_ms = await cpu_ms(register_map(devices, each), transport)
            print(f"{transport}: {devices * each} signals on {devices} devices: {spent_ms:.2f} ms of CPU per poll")
        overruns = await overruns_ms(transport)
        usual_ms = statistics.quantiles(overruns, n=20)[-1]
        print(
            f"{transport}: overrun under faults: {usual_ms:.1f} ms at the 95th percentile, {max(overruns):.1f} at most"
        )


if __name__ == "__main__":
    asyncio.run(main())
