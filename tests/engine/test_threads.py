import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boxscore
from benchmarks.workloads import WORKLOADS, DataSet
from boxscore.threads import thread_count
from scenes import random_scene, saved

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Large enough for every stage to use its threads."""
    data = DataSet(WORKLOADS["small"].scaled(8))
    return saved(tmp_path_factory.mktemp("threads"), data.truth(), data.results())


def figures(paths, threads=4):
    result = boxscore.evaluate(*paths, nms=0.7, threads=threads)
    return result.metrics, result.errors().cost, result.intervals(replicates=32).to_json()


def test_calls_from_several_python_threads(paths):
    shared = boxscore.read_truth(paths[0]), paths[1]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(figures, [shared] * 4)) == [figures(paths, threads=1)] * 4


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork(paths):
    expected = figures(paths)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(figures, [paths]).get(120) == expected


@posix
def test_ctrl_c_stops_a_run_that_would_take_hours():
    rng = np.random.default_rng(0)
    boxes = rng.random((1_000_000, 4)) + np.array([0, 0, 100, 100])
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        boxscore.nms(boxes, rng.random(len(boxes)), boxscore.NMS(method="gaussian"), threads=2)


@pytest.mark.skipif(
    sys.platform != "linux" or "san." in os.environ.get("LD_PRELOAD", ""),
    reason="reads /proc, and sanitizers hold freed memory",
)
def test_memory_stays_flat_over_1000_evaluations(tmp_path):
    from benchmarks.trial import megabytes
    from reference import run

    paths, sizes = saved(tmp_path, *random_scene(1, "segm")), []
    for number in range(1000):
        boxscore.evaluate(*paths, geometry="mask", threads=2)
        if number % 4 == 0:
            assert run(boxscore, *paths).evalImgs
        sizes.append(megabytes("VmRSS"))
    assert sizes[-1] - sizes[200] < 3


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    for limit, expected in (("", 6), ("2", 2), ("4,2", 4), ("64", 6), ("many", 6)):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert (thread_count(), thread_count(3)) == (expected, 3)


def test_importing_loads_numpy_and_the_core_alone():
    script = (
        "import sys, numpy; known = {*sys.modules}; import boxscore; print(*{*sys.modules} - known)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"boxscore"}
