"""Opens the outputs that speak to a network. Each is imported only if it is named, to spare memory and start-up."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from emsd.advice import Advice
from emsd.config import Config
from emsd.config.outputs import Address
from emsd.snapshot import Snapshot

Publish = Callable[[Snapshot, Advice], None]


@asynccontextmanager
async def open_network_outputs(config: Config, valid_s: float) -> AsyncIterator[list[Publish]]:
    """Yields a `publish` per output, which never blocks. An advice lasts `valid_s` on the monotonic clock."""
    outputs = config.outputs
    publishers: list[Publish] = []
    async with AsyncExitStack() as stack:
        if outputs.modbus:
            from emsd.outputs.modbus import serve_registers

            server = await stack.enter_async_context(serve_registers(Address(outputs.modbus), config, valid_s))
            publishers.append(server.publish)
        if outputs.web:
            from emsd.outputs.web import serve_web

            site = await stack.enter_async_context(serve_web(outputs.web, config, valid_s))
            publishers.append(site.publish)
        if outputs.broker:
            from emsd.outputs.mqtt import connect_broker

            publisher = await stack.enter_async_context(connect_broker(outputs.broker, valid_s))
            publishers.append(publisher.publish)
        yield publishers
