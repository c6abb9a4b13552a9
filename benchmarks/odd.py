"""A second generator, unlike the first, and the odd shapes that input comes in.

Classes are equally frequent, boxes are whole numbers in large images, scores are uniform, and the
number of predictions varies widely between images.
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.workloads import WORKLOADS, Workload, as_records

USUAL = {"images": 4000, "classes": 30, "objects": 50_000, "predictions": 300_000}
SHAPES = {
    "tiny": {"images": 4, "objects": 20, "predictions": 100},
    "shuffled": {},
    "string-ids": {},
    "pretty-printed": {},
    "one-class": {"classes": 1},
    "10000-classes": {"classes": 10_000},
    "one-image": {
        "images": 1,
        "classes": 2,
        "objects": 10_000,
        "predictions": 50_000,
        "cap": 50_000,
    },
    "tied-scores": {},
    "100-thresholds": {"thresholds": 100},
    "one-thread": {"cores": 1},
}
WORKLOADS.update({name: Workload(**USUAL | own) for name, own in SHAPES.items()})


def generate(workload, rng):
    def rows(count):
        images = rng.choice(workload.images, count, p=rng.dirichlet([1.5] * workload.images))
        corners, sides = rng.integers(0, 4000, (count, 2)), rng.integers(4, 300, (count, 2))
        return np.column_stack(
            [
                images + 1,
                corners,
                sides,
                rng.random(count),
                1 + rng.integers(workload.classes, size=count),
            ]
        )

    objects, found = rows(workload.objects), rows(workload.predictions)
    copies = objects[rng.integers(len(objects), size=len(found) // 4)]
    copies[:, 1:5] += (
        rng.uniform(-0.15, 0.15, (len(copies), 4)) * np.tile(copies[:, 3:5], 2)
    ).round()
    copies[:, 5] = rng.random(len(copies)) ** 0.3
    found[: len(copies)] = copies
    return objects, found[np.argsort(found[:, 0], kind="stable")]


def prepare(name, cache):
    folder, workload, rng = Path(cache) / name, WORKLOADS[name], np.random.default_rng(1)
    if (folder / "results.json").exists():
        return folder
    objects, found = generate(workload, rng)
    found[:, 5] = 0.5 if name == "tied-scores" else found[:, 5].round(5)
    annotations, results = (
        as_records(objects),
        as_records(rng.permutation(found) if name == "shuffled" else found),
    )
    for number, record in enumerate(annotations, 1):
        record.update(id=number, iscrowd=0, area=record["bbox"][2] * record["bbox"][3])
        del record["score"]
    images = [{"id": n + 1, "width": 4400, "height": 4400} for n in range(workload.images)]
    for records, field in ((annotations, "image_id"), (results, "image_id"), (images, "id")):
        for record in records:
            if name == "string-ids":
                record[field] = f"camera-7/frame-{record[field]:08}"
            elif name == "pretty-printed":
                record.update(
                    attributes={"occluded": False, "tags": [{"a": 1}, {"b": 2}]}, file="a.jpg"
                )
    categories = [{"id": n + 1, "name": str(n)} for n in range(workload.classes)]
    style = (
        {"indent": 4, "sort_keys": True} if name == "pretty-printed" else {"separators": (",", ":")}
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "truth.json").write_text(
        json.dumps(
            {"images": images, "annotations": annotations, "categories": categories}, **style
        )
    )
    (folder / "results.json").write_text(json.dumps(results, **style))
    return folder
