"""Publishes the advice to an MQTT broker.

Advice is never retained or queued, so no broker or reconnection can hand out an old hint. The client's own thread does
all that can block.
"""

import asyncio
import logging
import socket
import ssl
import sys
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from emsd.advice import Advice
from emsd.config.outputs import Mqtt
from emsd.errors import InputError
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)

ONLINE, OFFLINE = "online", "offline"
KEEPALIVE_S = 15
RETRY_S = (1, 10)
FAREWELL_S = 1.0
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


class MqttPublisher:
    def __init__(self, settings: Mqtt, valid_s: float) -> None:
        self._url = settings.url
        self._advice_topic, self._status_topic = (f"{settings.topic.rstrip('/')}/{end}" for end in ("advice", "status"))
        self._valid_s = valid_s
        self._loop = asyncio.get_running_loop()
        self._expiry: asyncio.TimerHandle | None = None
        self._unsent: Advice | None = None
        self._status = OFFLINE
        self._complaint = ""
        self._closing = False
        self._disconnected = asyncio.Event()

        # With the same id after a restart, the broker sends the old session's will before the new one says "online".
        own_id = f"emsd{zlib.crc32(f'{socket.gethostname()}/{settings.topic}'.encode()):08x}"
        self._client = client = Client(CallbackAPIVersion.VERSION2, settings.client_id or own_id)
        if settings.username:
            password = read_password(settings.password_file) if settings.password_file else None
            client.username_pw_set(settings.username, password)
        if settings.url.tls:
            client.tls_set_context(tls_context(settings))
        client.will_set(self._status_topic, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(*RETRY_S)
        client.on_connect = lambda _, __, ___, reason, ____: self._to_loop(self._on_connect, reason)
        client.on_disconnect = lambda *_: self._to_loop(self._on_disconnect)
        client.on_connect_fail = lambda *_: self._to_loop(self._complain, str(sys.exception()))

    def start(self) -> None:
        log.info("MQTT advice on %s at %s", self._advice_topic, self._url)
        self._client.connect_async(self._url.host, self._url.port, KEEPALIVE_S)
        self._client.loop_start()

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._expiry = self._loop.call_later(self._valid_s, self._expire)
        self._unsent = advice
        self._send()

    async def close(self) -> None:
        """The thread is not joined: it may be waiting for a dead host, and it ends by itself."""
        self._closing = True
        connected = self._client.is_connected()
        self._expire()
        self._disconnected.clear()
        self._client.disconnect()
        if connected:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._disconnected.wait(), FAREWELL_S)

    def _send(self) -> None:
        """A broker that has not taken the previous advice gets no more behind it."""
        if self._unsent and self._client.is_connected() and not self._client.want_write():
            self._client.publish(self._advice_topic, self._unsent.to_json())
            self._unsent = None
            if self._status != ONLINE:
                self._announce(ONLINE)

    def _announce(self, status: str) -> None:
        self._status = status
        if self._client.is_connected():
            self._client.publish(self._status_topic, status, retain=True)

    def _expire(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._expiry = self._unsent = None
        if self._status != OFFLINE:
            self._announce(OFFLINE)

    def _to_loop(self, handler: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(handler, *arguments)

    def _on_connect(self, reason: ReasonCode) -> None:
        if self._closing:
            self._client.disconnect()
        elif reason.is_failure:
            self._complain(f"the broker refused: {reason}")
        else:
            log.info("MQTT broker %s is connected", self._url)
            self._complaint = ""
            self._status = OFFLINE
            self._send()
            if self._status == OFFLINE:
                self._announce(ONLINE if self._expiry else OFFLINE)

    def _on_disconnect(self) -> None:
        self._disconnected.set()
        if not self._complaint:
            self._complain("the connection was lost")

    def _complain(self, cause: str) -> None:
        if cause != self._complaint and not self._closing:
            log.warning("MQTT broker %s: %s; retrying in the background", self._url, cause)
        self._complaint = cause


@asynccontextmanager
async def connect_broker(settings: Mqtt, valid_s: float) -> AsyncIterator[MqttPublisher]:
    publisher = MqttPublisher(settings, valid_s)
    publisher.start()
    try:
        yield publisher
    finally:
        await publisher.close()
