"""`emsd run`, as a process."""

import asyncio
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.service.aboard import ended, lines_of, stop, until

AUDITED = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"):
        os.write(1, f"{event} {arguments[1]}\\n".encode())
    elif event == "import" or event.startswith(("socket.getaddr", "socket.gethostby", "socket.getname", "subprocess")):
        os.write(1, f"{event} {arguments[0]}\\n".encode())
sys.addaudithook(note)
from emsd.cli import main
main()
"""


def small_pipe():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 16384)
    return reader, writer


async def test_sigterm_during_start_up_exits_0(aboard):
    hang_in_import = "import sys, time; sys.addaudithook(lambda event, of: event == 'import' and of[0] == 'numpy'"
    hang_in_import += " and (print('loading', file=sys.stderr), time.sleep(99))); from emsd.cli import main; main()"
    process = aboard.start((sys.executable, "-c", hang_in_import))
    await aboard.logged("loading")
    assert await stop(process) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_during_a_hanging_poll_exits_0(aboard, number):
    aboard.server.inject("silent")
    process = aboard.start(period_s=3600, devices={"msb": {"url": aboard.url, "timeout_s": 60}})
    await aboard.more_polls(1)
    assert await stop(process, number) == 0
    assert lines_of(aboard.jsonl) == []
    assert "Traceback" not in aboard.stderr.read_text()


async def test_stuck_readers_of_output_and_log_stop_neither_ticks_nor_sigterm(aboard):
    (out, out_end), (log, log_end) = small_pipe(), small_pipe()
    os.write(log_end, bytes(16384))
    process = aboard.start(stdout=out_end, stderr=log_end, outputs={"jsonl": "-"})
    await aboard.more_polls(25)
    assert await stop(process) == 0
    for descriptor in (out_end, log, log_end):
        os.close(descriptor)
    with os.fdopen(out, "rb") as pipe:
        written = pipe.read()
    assert written.endswith(b"\n")
    assert 0 < len([json.loads(line) for line in written.splitlines()]) < 20


async def test_a_reader_that_leaves_is_mentioned_once(aboard):
    process = aboard.start(stdout=subprocess.PIPE, outputs={"jsonl": "-"})
    assert json.loads(await asyncio.to_thread(process.stdout.readline))["schema"] == 1
    process.stdout.close()
    await aboard.logged("it has no reader")
    await aboard.more_polls(5)
    assert await stop(process) == 0
    assert aboard.stderr.read_text().count("it has no reader") == 1


@pytest.mark.parametrize("output", ["jsonl", "http", "modbus"])
async def test_an_output_that_cannot_be_opened_is_one_plain_message(aboard, output):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        place = aboard.folder / "no" / "file" if output == "jsonl" else f"127.0.0.1:{taken.getsockname()[1]}"
        assert await ended(aboard.start(outputs={output: place}, state_dir=aboard.state)) == 2
    (message,) = aboard.stderr.read_text().splitlines()
    assert f"outputs.{output}" in message
    assert str(place).rpartition(":")[2] in message


async def test_systemd_hears_of_readiness_life_and_the_end_at_any_period(aboard):
    heard = []

    def listen():
        with suppress(BlockingIOError):
            while True:
                heard.append(manager.recv(4096).decode())
        return heard

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:
        manager.bind(name := f"\0emsd-test-{os.getpid()}")
        with aboard.stderr.open("ab") as log:
            stream = os.fstat(log.fileno())
        env = {"NOTIFY_SOCKET": f"@{name[1:]}", "WATCHDOG_USEC": "200000"}
        process = aboard.start(period_s=3600, env=env | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
        await until(lambda: listen().count("WATCHDOG=1") >= 4 and "STATUS=main: warming_up" in heard)
        process.terminate()
        await until(lambda: "STOPPING=1" in listen())
    assert await ended(process) == 0
    assert heard[0] == "READY=1"
    assert aboard.stderr.read_text().startswith("<6>Advising every 3600 s")


async def test_it_touches_only_configured_addresses_and_imports_nothing_heavy(aboard):
    audit = aboard.folder / "audit"
    with socket.create_server(("127.0.0.1", 0)) as broker, audit.open("wb") as out:
        outputs = {"jsonl": aboard.jsonl, "http": "127.0.0.1:0", "modbus": "127.0.0.1:0"}
        outputs["mqtt"] = f"mqtt://127.0.0.1:{broker.getsockname()[1]}"
        process = aboard.start((sys.executable, "-c", AUDITED), stdout=out, outputs=outputs, state_dir=aboard.state)
        await aboard.more_lines(35)
        assert await stop(process) == 0
        device, broker_address = ("127.0.0.1", int(aboard.url.rpartition(":")[2])), broker.getsockname()
    events = {tuple(line.split(" ", 1)) for line in audit.read_text().splitlines()}
    imported = {name.partition(".")[0] for event, name in events if event == "import"}
    assert {"numpy", "sqlite3", "pymodbus"} <= imported
    assert not imported & {"scipy", "onnxruntime", "polars", "pandas", "pyarrow", "fastexcel", "jax", "emsd_tools"}
    # The MQTT client looks its broker up, and binds its outgoing socket before it connects.
    preparations = {("socket.getaddrinfo", "127.0.0.1"), ("socket.bind", str(("", 0)))}
    assert {event for event in events if event[0] != "import"} - preparations == {
        ("socket.connect", str(device)),
        ("socket.connect", str(broker_address)),
        ("socket.bind", str(("127.0.0.1", 0))),
    }
