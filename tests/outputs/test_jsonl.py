import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from emsd.advice import Advice
from emsd.errors import InputError
from emsd.outputs.jsonl import JsonLines
from tests.service.aboard import lines_of, until

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)


def say(output, sequence):
    output.publish(None, Advice(1, sequence, NOON, NOON, ()))


async def test_a_file_is_appended_to_on_a_line_of_its_own(tmp_path):
    path = tmp_path / "advice.jsonl"
    path.write_text('{"earlier": 1}\n{"cut sh')
    with JsonLines(path) as output:
        say(output, 7)
        await until(lambda: path.read_text().endswith("\n"))
    *earlier, new = path.read_text().splitlines()
    assert earlier == ['{"earlier": 1}', '{"cut sh']
    assert json.loads(new)["sequence"] == 7


async def test_a_file_may_be_rotated(tmp_path):
    path = tmp_path / "advice.jsonl"
    with JsonLines(path) as output:
        say(output, 1)
        await until(lambda: lines_of(path))
        rotated = path.rename(tmp_path / "advice.1")
        say(output, 2)
        await until(lambda: lines_of(path))
    assert [[line["sequence"] for line in lines_of(file)] for file in (rotated, path)] == [[1], [2]]


async def test_a_named_pipe_needs_no_reader_at_first(tmp_path, caplog):
    os.mkfifo(path := tmp_path / "pipe")
    with JsonLines(path) as output:
        say(output, 1)
        await until(lambda: "it has no reader" in caplog.text)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        say(output, 2)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as pipe:
        assert json.loads(pipe.readline())["sequence"] == 2


async def test_a_full_disk_is_mentioned_once(caplog):
    with JsonLines(Path("/dev/full")) as output:
        for sequence in range(5):
            say(output, sequence)
        await until(lambda: caplog.text)
    assert caplog.text.count("No space left on device") == 1


def test_a_directory_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"outputs\.jsonl: cannot append to .*: Is a directory"), JsonLines(tmp_path):
        pass
