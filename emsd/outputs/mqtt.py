"""Publishes the advice to an MQTT broker.

Advice is never retained or queued, so neither the broker nor a reconnection can hand out an old hint.
"""

import asyncio
import logging
import socket
import ssl
import threading
import zlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import cast

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from emsd.advice import Advice
from emsd.config.outputs import Mqtt
from emsd.errors import InputError
from emsd.outputs.latest import Latest
from emsd.service.log import StandingFault
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)

ONLINE, OFFLINE = "online", "offline"
KEEPALIVE_S = 20
TEND_S = KEEPALIVE_S / 4
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10.0
MAX_PASSWORD_CHARACTERS = 10_000


def read_password(path: Path) -> str:
    """No message names the path, since people put the password itself there by mistake."""
    key = "outputs.mqtt.password_file"
    try:
        with path.open(encoding="utf-8-sig") as file:
            password = file.read(MAX_PASSWORD_CHARACTERS + 1).rstrip("\n")
    except OSError as error:
        raise InputError(f"{key}: cannot read the file: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{key}: the file is not UTF-8 text") from None
    if not 0 < len(password) <= MAX_PASSWORD_CHARACTERS or "\n" in password:
        raise InputError(f"{key}: the file must hold the password alone, on one line")
    return password


def tls_context(settings: Mqtt) -> ssl.SSLContext:
    """The broker's certificate and name are always verified."""
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(f"outputs.mqtt.ca_file: no PEM certificate in {settings.ca_file}: {error.strerror}") from error
    if settings.cert_file:
        try:
            # Without a password here, OpenSSL would prompt for an encrypted key's.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError as error:
            wanted = "a PEM certificate and its unencrypted key"
            raise InputError(f"outputs.mqtt.cert_file, key_file: expected {wanted}: {error.strerror}") from error
    return context


async def in_own_thread(call: Callable[[], object]) -> None:
    """The loop's executor will not do: its threads are awaited at exit, so a dead host would hold up SIGTERM."""
    result: Future[object] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, name="mqtt-connect", daemon=True).start()
    await asyncio.wrap_future(result)


class MqttPublisher:
    """Drives paho from the daemon's loop. Paho's own thread would open a listening port to wake itself."""

    def __init__(self, settings: Mqtt, latest: Latest) -> None:
        self.advice_topic, self.status_topic = (f"{settings.topic.rstrip('/')}/{end}" for end in ("advice", "status"))
        self._settings = settings
        self._password = read_password(settings.password_file) if settings.password_file else None
        self._tls = tls_context(settings) if settings.url.tls else None
        self._latest = latest
        self._stirred = asyncio.Event()
        self._fault = StandingFault(log, f"The MQTT broker {settings.url} is back")
        self._retry_s = FIRST_RETRY_S
        self._sent: Advice | None = None
        self._announced: str | None = None

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        self._latest.set(advice)
        self._stirred.set()

    async def keep_connected(self) -> None:
        while True:
            try:
                await self._session()
            except Exception as error:  # paho raises all kinds at a peer that is no broker
                self._report(str(error) or type(error).__name__)
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def _new_client(self) -> Client:
        settings = self._settings
        # With the same id after a restart, the broker sends the old session's will before the new one says "online".
        own_id = f"emsd{zlib.crc32(f'{socket.gethostname()}/{settings.topic}'.encode()):08x}"
        client = Client(CallbackAPIVersion.VERSION2, settings.client_id or own_id, reconnect_on_failure=False)
        client.username_pw_set(settings.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.will_set(self.status_topic, OFFLINE, qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answered(reason)
        return client

    async def _session(self) -> None:
        client, url = self._new_client(), self._settings.url
        await in_own_thread(lambda: client.connect(url.host, url.port, KEEPALIVE_S))
        self._announced = None
        with closing(cast(socket.socket, client.socket())) as connection:
            try:
                while client.socket():
                    await self._wait(connection, client.want_write())
                    client.loop_read()
                    client.loop_write()
                    client.loop_misc()
                    self._tell(client)
            except asyncio.CancelledError:
                with suppress(OSError):
                    self._tell(client)
                    client.publish(self.status_topic, OFFLINE, retain=True)
                    client.disconnect()
                raise
        self._report("the connection was lost")

    async def _wait(self, connection: socket.socket, to_write: bool) -> None:
        """Until the socket is ready, an advice comes or expires, or the keep-alive needs tending."""
        if isinstance(connection, ssl.SSLSocket) and connection.pending():
            self._stirred.set()
        loop = asyncio.get_running_loop()
        timer = loop.call_later(min(TEND_S, self._latest.left_s or TEND_S), self._stirred.set)
        loop.add_reader(connection, self._stirred.set)
        if to_write:
            loop.add_writer(connection, self._stirred.set)
        try:
            await self._stirred.wait()
        finally:
            timer.cancel()
            loop.remove_reader(connection)
            loop.remove_writer(connection)
            self._stirred.clear()

    def _tell(self, client: Client) -> None:
        """A broker that has not yet taken the last message gets no more behind it."""
        if not client.is_connected() or client.want_write():
            return
        advice = self._latest.advice
        status = ONLINE if advice else OFFLINE
        if status != self._announced:
            client.publish(self.status_topic, status, retain=True)
        if advice and advice is not self._sent:
            client.publish(self.advice_topic, advice.to_json())
        self._sent, self._announced = advice, status

    def _answered(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._report(f"it refused the connection: {reason}")
        else:
            self._fault.clear()
            self._retry_s = FIRST_RETRY_S

    def _report(self, cause: str) -> None:
        self._fault.report(f"No MQTT broker at {self._settings.url}: {cause}. The advice goes on")


@asynccontextmanager
async def connect_broker(settings: Mqtt, valid_s: float) -> AsyncIterator[MqttPublisher]:
    publisher = MqttPublisher(settings, Latest(valid_s))
    log.info("MQTT advice on %s at %s", publisher.advice_topic, settings.url)
    connecting = asyncio.create_task(publisher.keep_connected())
    try:
        yield publisher
    finally:
        connecting.cancel()
        await asyncio.wait([connecting])
