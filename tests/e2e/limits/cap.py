"""A cap on a broker's memory, which needs no privileges."""

import re
from pathlib import Path

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
DEFAULT_CAP = GIB


def under_cap(cap):
    """The start of a command line. RLIMIT_DATA bounds all private writable mappings, touched or
    not and with the threads' stacks, so it is stricter than a cgroup of the same size."""
    return ["prlimit", f"--data={cap}"]


def memory_of(broker, field):
    """In bytes: VmData is what the cap bounds, and VmHWM the largest resident set so far."""
    status = Path(f"/proc/{broker.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * KIB


def budget(cap, flags):
    """What a cgroup of that size would make the default, unless the flags choose."""
    return [] if "--max-memory" in flags else ["--max-memory", cap // 2]
