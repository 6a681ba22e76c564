import os
import threading

import pytest

from emsd.service.lines import MOST_WAITING_LINES, LineQueue, write_whole
from tests.service.aboard import until


def test_a_stuck_reader_costs_the_oldest_lines():
    written, stuck, freed = [], threading.Event(), threading.Event()
    lines = LineQueue("test", lambda line: (stuck.set(), freed.wait(), written.append(int(line))))
    lines.put(b"0")
    stuck.wait()
    for number in range(1, 1000):
        lines.put(b"%d" % number)
    freed.set()
    while not lines.close():
        pass
    assert written == [0, *range(1000 - MOST_WAITING_LINES, 1000)]


@pytest.mark.parametrize("size", [2100, 4097, 9000, 30000])
async def test_a_full_pipe_holds_only_whole_lines(size):
    reader, writer = os.pipe()
    line, begun, received = b"x" * (size - 1) + b"\n", [], b""
    lines = LineQueue("test", lambda line: (begun.append(1), write_whole(writer, line)))
    for _ in range(40):
        lines.put(line)
    await until(lambda: begun)
    while len(received) < 40 * size:
        received += os.read(reader, 1 << 20) if received else await first_read(reader, begun, size)
    assert received == 40 * line
    lines.close()
    os.close(reader)
    os.close(writer)


async def first_read(reader, begun, size):
    """What the pipe holds once the writer has come to a halt."""
    counts = []
    await until(lambda: counts.append(len(begun)) or (len(counts) > 5 and counts[-1] == counts[-5] > 1))
    held = os.read(reader, 1 << 20)
    assert len(held) % size == 0
    return held
