"""The daemon under test and the simulator, each in a process of its own."""

import queue
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress

import msgspec

from emsd.advice import Advice

EMSD = (sys.executable, "-c", "from emsd.cli import main; main()")
PATIENCE_S = 60


class Failed(Exception):
    """What was seen in place of what a step expects."""


class NotRun(Exception):
    """Why a step could not be carried out."""


class NotApplicable(Exception):
    """What the plant lacks that a step would test."""


class Lines:
    """A stream that is read as it comes, so that the process never waits while the operator works."""

    def __init__(self, stream):
        self.unread = queue.SimpleQueue()
        self.reader = threading.Thread(target=self.read, args=(stream,), daemon=True)
        self.reader.start()

    def read(self, stream):
        with stream:
            for line in stream:
                self.unread.put(line.rstrip())

    def until(self, deadline):
        """The lines up to a time on the monotonic clock, or to the stream's end."""
        while time.monotonic() < deadline and (self.reader.is_alive() or not self.unread.empty()):
            with suppress(queue.Empty):
                yield self.unread.get(timeout=0.05)

    def drain(self):
        return [self.unread.get() for _ in range(self.unread.qsize())]

    def find(self, pattern):
        matches = (re.search(pattern, line) for line in self.until(time.monotonic() + PATIENCE_S))
        return next(filter(None, matches), None)


class Process:
    def __init__(self, *arguments):
        pipe = subprocess.PIPE
        command = [*EMSD, *map(str, arguments)]
        self.popen = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8")
        self.output, self.log = Lines(self.popen.stdout), Lines(self.popen.stderr)

    def last_words(self):
        self.log.reader.join(1)
        return (self.log.drain() or ["it gave no message"])[-1]

    def kill(self):
        self.popen.kill()
        self.popen.wait()
        with suppress(OSError):
            self.popen.stdin.close()


class Simulator(Process):
    def __init__(self, config_file, devices, period_s, write_config):
        played = [f"--device={name}" for name in devices]
        options = ("--config", config_file, "--period", period_s, "--write-config", write_config)
        super().__init__("simulate", "--interactive", "--listen", 0, *played, *options)

    def order(self, line):
        with suppress(OSError):
            print(line, file=self.popen.stdin, flush=True)
        answer = self.output.find(r"^(ok|error.*)$")
        if answer is None or answer[0] != "ok":
            raise NotRun(f"the simulator did not carry out `{line}`: {answer[0] if answer else self.last_words()}")


class Daemon(Process):
    def __init__(self, config_file):
        super().__init__("run", "--config", config_file)

    def advices(self, within_s):
        for line in self.output.until(time.monotonic() + within_s):
            yield msgspec.json.decode(line, type=Advice)
        if not self.output.reader.is_alive():
            raise Failed(f"the daemon ended with status {self.popen.wait()}: {self.last_words()}")
