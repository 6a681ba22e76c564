"""Against a real mosquitto, heard through its own `mosquitto_sub`."""

import asyncio
import getpass
import logging
import socket
import subprocess
import tracemalloc
from contextlib import ExitStack

import pytest
from msgspec import structs

from emsd.config.outputs import Broker, Mqtt, Topic
from emsd.errors import InputError
from emsd.outputs.mqtt import connect_broker
from tests.outputs.plants import Watch, largest_plant, one_section, program
from tests.service.aboard import free_port, plant_in, until

PASSWORD = "hunter2 é"
CONNACK = bytes([0x20, 2, 0, 0])


class Mosquitto:
    def __init__(self, folder, processes):
        self.folder, self.processes, self.port = folder, processes, free_port()
        self.url = Broker(f"mqtt://127.0.0.1:{self.port}")
        self.listeners = 0

    def spawn(self, name, *arguments, output):
        with output.open("wb") as file:
            process = subprocess.Popen([program(name), *map(str, arguments)], stdout=file, stderr=file)
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    async def start(self, *more):
        """`more` may add a listener, beside the open one on which the test listens."""
        lines = ["per_listener_settings true", f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        (self.folder / "mosquitto.conf").write_text("\n".join([*lines, "allow_anonymous true", *more, ""]))
        log = self.folder / "mosquitto.log"
        self.process = self.spawn("mosquitto", "-c", self.folder / "mosquitto.conf", output=log)
        await until(lambda: " running" in log.read_text())

    def stop(self):
        self.process.kill()
        self.process.wait()

    def listen(self, *options):
        """Gives a function that returns the messages so far, as "topic payload"."""
        self.listeners += 1
        heard = self.folder / f"heard{self.listeners}"
        self.spawn("mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-t", "#", "-v", *options, output=heard)
        return lambda: heard.read_text().splitlines()


@pytest.fixture
def broker(tmp_path):
    with ExitStack() as processes:
        yield Mosquitto(tmp_path, processes)


@pytest.fixture
def tick():
    return Watch(one_section()).read(850)


@pytest.fixture
async def guarded(broker, tmp_path):
    """The settings for a listener that wants TLS, a client's certificate and a password."""
    key, certificate, passwords, port = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "passwords", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -days 2"
    names = ("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    for name, *arguments in (
        ("openssl", *request.split(), *names),
        ("mosquitto_passwd", "-c", "-b", passwords, "eto", PASSWORD),
    ):
        assert broker.spawn(name, *arguments, output=tmp_path / "made").wait() == 0
    (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    await broker.start(
        f"listener {port} 127.0.0.1",
        f"password_file {passwords}",
        f"cafile {certificate}",
        f"certfile {certificate}",
        f"keyfile {key}",
        "require_certificate true",
    )
    files = {"password_file": tmp_path / "password", "ca_file": certificate, "cert_file": certificate, "key_file": key}
    return Mqtt(Broker(f"mqtts://127.0.0.1:{port}"), username="eto", **files)


async def test_a_subscriber_hears_the_advice_and_a_late_one_no_old_hint(broker, tick):
    await broker.start()
    heard = broker.listen()
    async with connect_broker(Mqtt(broker.url, Topic("ship/ems/")), 3600) as publisher:
        await until(heard)
        publisher.publish(*tick)
        await until(lambda: len(heard()) == 3)
        late = broker.listen()
        await until(late)
    await until(lambda: len(heard()) == 4 and len(late()) >= 2)
    online, offline = "ship/ems/status online", "ship/ems/status offline"
    assert heard() == [offline, online, f"ship/ems/advice {tick[1].to_json().decode()}", offline]
    assert late() == [online, offline]


async def test_the_status_goes_offline_when_the_advice_expires(broker, tick):
    await broker.start()
    heard = broker.listen()
    async with connect_broker(Mqtt(broker.url), 0.3) as publisher:
        await until(lambda: heard() and (publisher.publish(*tick) or "emsd/status online" in heard()))
        await until(lambda: heard()[-1] == "emsd/status offline")


async def test_a_killed_daemon_leaves_its_will(broker, tmp_path):
    await broker.start()
    heard = broker.listen()
    async with plant_in(tmp_path) as aboard:
        daemon = aboard.start(outputs={"mqtt": broker.url}, period_s=20)
        await until(lambda: "emsd/status online" in heard())
        daemon.kill()
        await until(lambda: heard()[-1] == "emsd/status offline")


async def test_a_broker_that_comes_late_and_restarts_gets_no_backlog(broker, caplog):
    watch = Watch(one_section())
    async with connect_broker(Mqtt(broker.url), 3600) as publisher:
        for outage in (1, 2):
            await until(lambda outage=outage: caplog.text.count("No MQTT broker") == outage)
            for _ in range(5):
                publisher.publish(*watch.read(850))
            await broker.start()
            heard = broker.listen()
            await until(lambda heard=heard: "emsd/status online" in heard())
            publisher.publish(*watch.read(850))
            await until(lambda heard=heard: f'"sequence":{watch.tick},' in heard()[-1])
            assert len(heard()) <= 3
            broker.stop()


async def test_tls_with_a_password_as_notepad_saves_it(broker, guarded, tick, caplog):
    caplog.set_level(logging.DEBUG)
    heard = broker.listen()
    async with connect_broker(guarded, 3600) as publisher:
        await until(heard)
        publisher.publish(*tick)
        await until(lambda: heard()[-1].startswith("emsd/advice {"))
    assert "hunter2" not in caplog.text


async def test_a_refusal_or_a_false_broker_is_logged_with_its_cause(guarded, caplog):
    caplog.set_level(logging.DEBUG)
    for change, cause in [
        ({"username": "cook"}, "refused the connection: Not authorized"),
        ({"ca_file": None}, "certificate verify failed: self"),
        ({"url": Broker(f"mqtts://localhost:{guarded.url.port}")}, "Hostname mismatch"),
    ]:
        async with connect_broker(structs.replace(guarded, **change), 30):
            await until(lambda cause=cause: cause in caplog.text)
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("password_file", None, "password_file: cannot read the file: No such file"),
        ("password_file", b"\n", "the password alone"),
        ("password_file", b"eto\nhunter2\n", "the password alone"),
        ("password_file", b"hunter2\xff", "not UTF-8"),
        ("ca_file", b"nothing", "ca_file: no PEM certificate"),
        ("cert_file", None, "cert_file, key_file: expected a PEM certificate"),
    ],
)
async def test_a_bad_file_is_refused_at_the_start(tmp_path, key, content, message):
    path = tmp_path / ("hunter2" if key == "password_file" else "file.pem")
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        async with connect_broker(Mqtt(Broker(f"mqtts://127.0.0.1:{free_port()}"), username="eto", **{key: path}), 30):
            pass
    assert "hunter2" not in str(caught.value)


async def test_a_broker_that_stops_reading_grows_no_queue():
    snapshot, advice = Watch(largest_plant()).read(*[100] * 8)
    loop = asyncio.get_running_loop()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        async with connect_broker(Mqtt(Broker(str(server.getsockname()[1]))), 3600) as publisher:
            with (await loop.sock_accept(server))[0] as connection:
                await loop.sock_recv(connection, 1000)
                connection.send(CONNACK)
                assert b"offline" in await loop.sock_recv(connection, 1000)
                tracemalloc.start()
                for sequence in range(30_000_000 // len(advice.to_json())):
                    publisher.publish(snapshot, structs.replace(advice, sequence=sequence))
                    await asyncio.sleep(0)
                held_bytes, _ = tracemalloc.get_traced_memory()
                tracemalloc.stop()
    assert held_bytes < 1_000_000
