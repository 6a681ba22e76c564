"""The configuration's `outputs`. Each is off unless it is named."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

LOOPBACK = "127.0.0.1"
HOST_NAME = r"[\w-]{1,63}(?:\.[\w-]{1,63})*"
HOST = rf"\[[0-9a-f:.]+\]|{HOST_NAME}"
FLAGS = re.ASCII | re.IGNORECASE
MQTT_PORT = 1883
MQTTS_PORT = 8883


def checked_host(host: str) -> str:
    """A name, or an IP address without its brackets."""
    if host.startswith("[") or host.replace(".", "").isdigit():
        return str(ipaddress.ip_address(host.strip("[]")))
    return host.lower()


def checked_port(port: str) -> int:
    if int(port) > 0xFFFF:
        raise ValueError(f"found port {port}, and the highest is 65535")
    return int(port)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Address(str):
    """Where a server listens: `host:port`, or a bare port on loopback. Port 0 finds a free one."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(rf"(?:(?:http|tcp)://)?(?:({HOST})?:)?(\d{{1,9}})/?", text, FLAGS)
        if not match:
            found = "a user name or password" if "@" in text else repr(text)
            raise ValueError(f"found {found}, expected a port such as 8080, or an address such as 192.168.1.20:8080")
        self.host = checked_host(match[1] or LOOPBACK)
        self.port = checked_port(match[2])


class HostName(str):
    def __init__(self, text: str) -> None:
        if not re.fullmatch(HOST_NAME, text, FLAGS):
            raise ValueError(f"found {text!r}, expected a host name such as ems.ship.lan, with no port")


class Http(Struct, frozen=True):
    """`hosts` are the names by which browsers reach the dashboard. IP addresses and `localhost` need no entry."""

    listen: Address
    hosts: tuple[HostName, ...] = ()


class Broker(str):
    """`mqtt://host:port`, or `mqtts://host:port` for TLS. No message repeats the text, which may hold a password."""

    def __init__(self, text: str) -> None:
        if "@" in text:
            raise ValueError("the URL must hold no user name or password; use `url`, `username` and `password_file`")
        match = re.fullmatch(rf"(?:(mqtts?)://)?({HOST})(?::(\d{{1,5}}))?/?", text, FLAGS)
        if not match:
            raise ValueError("expected mqtt://host:1883, or mqtts://host:8883 for TLS")
        self.tls = (match[1] or "").lower() == "mqtts"
        host, port = (LOOPBACK, text) if text.isdigit() else (match[2], match[3])
        self.host = checked_host(host)
        self.port = checked_port(port) if port else MQTTS_PORT if self.tls else MQTT_PORT
        if self.port == 0:
            raise ValueError("found port 0, expected the port that the broker listens on")


class Topic(str):
    def __init__(self, text: str) -> None:
        if not re.fullmatch(r"(?![$])[^+#]{1,200}", text):
            raise ValueError(f"found {text!r}, expected a topic such as ship/emsd, with no + or # and no leading $")


class Mqtt(Struct, frozen=True):
    url: Broker
    topic: Topic = Topic("emsd")
    client_id: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    username: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs a `username`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")
        if (self.ca_file or self.cert_file) and not self.url.tls:
            raise ValueError("`ca_file` and `cert_file` are for TLS, so `url` must begin with mqtts://")


class Outputs(Struct, frozen=True):
    jsonl: Path | None = None
    http: Address | Http | None = None
    modbus: Address | None = None
    mqtt: Broker | Mqtt | None = None

    def __post_init__(self) -> None:
        if self.web and self.modbus:
            http, modbus = self.web.listen, Address(self.modbus)
            if http.port and (http.host, http.port) == (modbus.host, modbus.port):
                raise ValueError(f"`http` and `modbus` both name port {http.port}; each needs its own")

    @property
    def web(self) -> Http | None:
        """`http` in its long form."""
        return Http(Address(self.http)) if isinstance(self.http, str) else self.http

    @property
    def broker(self) -> Mqtt | None:
        """`mqtt` in its long form."""
        return Mqtt(Broker(self.mqtt)) if isinstance(self.mqtt, str) else self.mqtt
