"""One contestant on one row, in a process of its own. Prints seconds, memory and the answer."""

import contextlib
import gc
import io
import json
import os
import re
import statistics
import sys
import time
import warnings
from pathlib import Path

from benchmarks.rows import ROWS
from benchmarks.workloads import WORKLOADS


def megabytes(field):
    """Of this process, on Linux."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(work, repeats=1):
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = megabytes("VmRSS"), []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return {
        "seconds": statistics.median(times),
        "megabytes": megabytes("VmHWM") - before,
        "answer": answer,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    row, name, path = sys.argv[1:]
    if cores := getattr(WORKLOADS.get(Path(path).name), "cores", None):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    with contextlib.redirect_stdout(io.StringIO()):
        measured = measure(ROWS[row].contestants[name](Path(path)), ROWS[row].repeats)
    print(f"\n{json.dumps(measured)}")
