"""How many threads a call uses."""

import os
from numbers import Integral

from boxscore.errors import InputError

MOST_THREADS = 256
MOST_BY_DEFAULT = 32  # starting more takes longer than they save


def thread_count(threads: int | None = None) -> int:
    """`threads`, or else the cores that this process may use, up to OMP_NUM_THREADS."""
    if threads is not None:
        if not isinstance(threads, Integral) or threads < 1:
            raise InputError(f"threads: expected a whole number from 1, got {threads!r}")
        return min(int(threads), MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, (limit.isdecimal() and int(limit)) or MOST_BY_DEFAULT)
