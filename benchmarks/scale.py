"""Inputs that do not fit in memory, and costs that have no peer. Each runs in its own process."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import boxscore
from benchmarks import formats
from benchmarks.trial import measure, megabytes
from benchmarks.workloads import CACHE, COCO, DataSet, Workload, prepare


def streamed(block, repeats, **options):
    """Feeds one generated block of images again and again, under new ids and scores."""
    data = DataSet(block)
    rows, objects = (
        np.split(r, r[:, 0].searchsorted(data.image_ids[1:])) for r in (data.rows, data.objects)
    )
    found = [
        {
            "boxes": r[:, 1:5].astype(np.float32),
            "labels": r[:, 6].astype(int),
            "scores": r[:, 5].astype(np.float32),
        }
        for r in rows
    ]
    wanted = [
        {"boxes": r[:, 1:5].copy(), "labels": r[:, 6].astype(int), "iscrowd": r[:, 5].copy()}
        for r in objects
    ]
    del data, rows
    evaluator, spent = boxscore.Evaluator(box_format="xywh", **options), 0.0
    for repeat in range(repeats):
        scale = np.float32(1 - repeat / repeats / 10)
        for first in range(0, block.images, 16):
            ids = range(repeat * block.images + first, (repeat + 1) * block.images)
            batch = [
                r | {"image_id": key, "scores": r["scores"] * scale}
                for r, key in zip(found[first : first + 16], ids, strict=False)
            ]
            spent += measure_seconds(partial(evaluator.update, batch, wanted[first : first + 16]))
    last = measure_seconds(evaluator.compute)
    return f"{spent + last:.1f} s in the evaluator, of which {last:.1f} s in compute"


def measure_seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def hundred_million(_):
    return streamed(Workload(2000, 80, 15_000, 1_000_000, by_score=False), 100, keep_boxes=False)


def billion(_):
    block = Workload(160, 80, 1200, 160 * 25_200, copies=0.6, rounded=False, by_score=False)
    return streamed(block, 250, nms=boxscore.NMS(0.6, max_per_image=300))


def five_gigabytes(cache):
    """Seven models' results for `o365` in one list, so every image lies in seven places."""
    folder = prepare("o365", cache)
    with tempfile.NamedTemporaryFile(dir=cache, suffix=".json") as file:
        for number in range(7):
            with open(folder / "results.json", "rb") as part:
                part.read(1)
                file.write(b"," if number else b"[")
                while block := part.read(1 << 24):
                    file.write(block)
            file.seek(-1, 1)
        file.write(b"]")
        file.flush()
        seconds = measure_seconds(partial(boxscore.evaluate, folder / "truth.json", file.name))
        return f"{file.tell() / 1e9:.1f} GB in {seconds:.1f} s"


def best(work, repeats=3):
    return min(measure_seconds(work) for _ in range(repeats))


def loaded(name, cache):
    folder = prepare(name, cache)
    return boxscore.read_truth(folder / "truth.json"), np.load(folder / "rows.npy")


def sweep(cache):
    inputs = loaded("raw", cache)
    single, eight = (
        best(partial(boxscore.evaluate, *inputs, nms=0.6)),
        best(partial(boxscore.sweep_nms, *inputs)),
    )
    return f"8 thresholds in {eight:.2f} s, {eight / single:.1f} single runs"


def crowded_nms(_):
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.uniform(0, 100, (100_000, 2)), rng.uniform(150, 400, (100_000, 2))])
    runs = {
        iou: measure(partial(boxscore.nms, boxes, rng.random(len(boxes)), iou))
        for iou in (0.5, 0.9)
    }
    return ", ".join(
        f"IoU {iou}: {run['seconds'] * 1000:.0f} ms and {run['megabytes']:.0f} MB"
        for iou, run in runs.items()
    )


def protocols(cache):
    inputs = loaded("coco", cache)
    seconds = {
        name: best(partial(boxscore.evaluate, *inputs, protocol=name), 9)
        for name in boxscore.protocols.STANDARD
    }
    return ", ".join(f"{name} {own / seconds['coco']:.2f}" for name, own in seconds.items())


def report(cache):
    result, path = boxscore.evaluate(*loaded("coco", cache)), cache / "report.html"
    return (
        f"{measure_seconds(partial(result.report, path)):.1f} s with imports, "
        f"{path.stat().st_size / 1e6:.1f} MB"
    )


def tenfold(cache):
    """How the time, and the memory, grow with ten times the input."""
    growth = {}
    for kind in formats.READERS:
        runs = [
            measure(formats.read("boxscore", formats.prepare(kind, cache, scale)), 3)
            for scale in (1, 10)
        ]
        growth[kind] = f"{runs[1]['seconds'] / runs[0]['seconds']:.1f}"
    runs = []
    for workload in (COCO, COCO.scaled(10)):
        data = DataSet(replace(workload, polygons=False))
        runs.append(
            measure(partial(boxscore.evaluate, boxscore.read_truth(data.truth()), data.rows), 5)
        )
    growth["evaluate"] = " and ".join(
        f"{runs[1][unit] / runs[0][unit]:.1f}" for unit in ("seconds", "megabytes")
    )
    return ", ".join(f"{name} {factor}" for name, factor in growth.items())


def start_up(cache):
    script = (
        "import time, numpy; start = time.perf_counter(); import boxscore; "
        "print(time.perf_counter() - start)"
    )
    imported = np.median(
        [json.loads(subprocess.check_output([sys.executable, "-c", script])) for _ in range(15)]
    )
    command = [
        sys.executable,
        "-m",
        "boxscore",
        "eval",
        *(prepare("small", cache) / f"{n}.json" for n in ("truth", "results")),
    ]
    whole = best(partial(subprocess.run, command, capture_output=True, check=True), 9)
    return (
        f"import {imported * 1000:.1f} ms after NumPy; `boxscore eval` on small "
        f"{whole * 1000:.0f} ms"
    )


JOBS = {
    job.__name__: job
    for job in (
        hundred_million,
        billion,
        five_gigabytes,
        sweep,
        crowded_nms,
        protocols,
        report,
        tenfold,
        start_up,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("job", nargs="?", choices=JOBS)
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.job:
        print(
            f"{options.job}: {JOBS[options.job](options.cache)}; peak {megabytes('VmHWM'):,.0f} MB"
        )
    else:
        for name in ("small", "coco", "raw", "o365"):
            prepare(name, options.cache)  # here, so that generating them is not in a job's peak
        for name in JOBS:
            subprocess.run(
                [sys.executable, "-m", "benchmarks.scale", name, "--cache", options.cache],
                check=True,
            )
