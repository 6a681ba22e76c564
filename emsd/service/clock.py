"""The clock that nobody can set."""

import sys
import time
import uuid
from pathlib import Path


def uptime_s() -> float:
    """Monotonic seconds. On Linux they count from the boot, and include the time spent suspended."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


def boot_id() -> str:
    """Two uptimes can be compared if they were read under the same id."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(uuid.uuid4())
