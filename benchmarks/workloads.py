"""Seeded synthetic data sets, shaped like the public ones."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import boxscore

WIDTH, HEIGHT = 640, 480
CACHE = Path(tempfile.gettempdir()) / "boxscore-workloads"


@dataclass(frozen=True)
class Workload:
    images: int
    classes: int
    objects: int
    predictions: int
    copies: float = 0.3  # the share of predictions that are noisy copies of an object
    side: float = 60.0  # of the median object
    noise: float = 0.16
    cap: int = 100
    rounded: bool = True
    by_score: bool = True
    polygons: bool = True
    iou_type: str = "bbox"
    federated: bool = False
    thresholds: int = 10
    cores: int | None = None

    def scaled(self, factor):
        counts = {n: int(getattr(self, n) * factor) for n in ("images", "objects", "predictions")}
        return replace(self, **counts)


COCO = Workload(5000, 80, 37_000, 500_000)
WORKLOADS = {
    "small": Workload(100, 80, 740, 10_000),
    "coco": COCO,
    "detr": replace(COCO, predictions=1_500_000, rounded=False, noise=0.24),
    "dense": Workload(3000, 1, 440_000, 1_500_000, 0.85, 18.0, cap=500, polygons=False),
    "raw": replace(COCO, predictions=10_000_000, copies=0.6, cap=2000, by_score=False),
    "o365": Workload(80_000, 365, 1_200_000, 8_000_000, noise=0.12, polygons=False),
    "segm": Workload(2000, 80, 15_000, 200_000, iou_type="segm"),
    "keypoints": Workload(5000, 1, 11_000, 100_000, side=110.0, cap=20, iou_type="keypoints"),
    "lvis": Workload(5000, 1203, 60_000, 1_500_000, cap=300, federated=True),
}


def random_boxes(rng, count, side):
    sizes = side * rng.lognormal(0, 0.8, (count, 1)) * rng.lognormal(0, 0.3, (count, 2))
    sizes = np.clip(sizes, 2, [WIDTH, HEIGHT])
    return np.hstack([rng.random((count, 2)) * ([WIDTH, HEIGHT] - sizes), sizes])


def random_labels(rng, count, classes):
    frequencies = 1 / np.arange(1, classes + 1)
    return 1 + rng.choice(classes, count, p=frequencies / frequencies.sum())


class DataSet:
    """`objects` has rows of image, x, y, w, h, crowd and class; `rows` is the N x 7 results."""

    def __init__(self, workload, seed=0):
        self.workload, self.rng = workload, np.random.default_rng(seed)
        rng, count = self.rng, workload.objects
        self.image_ids = np.sort(rng.choice(workload.images * 100, workload.images, False)) + 1
        crowding = rng.lognormal(0, 0.3 if workload.classes == 1 else 0.8, workload.images)
        self.slots = np.sort(rng.choice(workload.images, count, p=crowding / crowding.sum()))
        self.objects = np.column_stack([
            self.image_ids[self.slots],
            random_boxes(rng, count, workload.side).round(2),
            rng.random(count) < (0 if workload.federated else 0.01),
            random_labels(rng, count, workload.classes),
        ])  # fmt: skip
        self.rows, self.origins = self.detect(seed)

    def detect(self, seed):
        """The results, and the object that each is a copy of, or -1."""
        workload, rng = self.workload, np.random.default_rng([seed, 1])
        each, count = workload.predictions // workload.images, workload.predictions
        slots = np.repeat(np.arange(workload.images), each)
        first, end = (
            self.slots.searchsorted(np.arange(workload.images), s)[slots] for s in ("left", "right")
        )
        copied = (rng.random(count) < workload.copies) & (end > first)
        origins = np.where(copied, first + (rng.random(count) * (end - first)).astype(int), -1)
        boxes, labels = (
            random_boxes(rng, count, workload.side),
            random_labels(rng, count, workload.classes),
        )
        wanted = self.objects[origins[copied]]
        error = rng.normal(0, workload.noise, (len(wanted), 4)) * rng.lognormal(
            0, 0.5, (len(wanted), 1)
        )
        boxes[copied, :2] = wanted[:, 1:3] + error[:, :2] * wanted[:, 3:5]
        boxes[copied, 2:] = wanted[:, 3:5] * np.exp(error[:, 2:])
        labels[copied] = np.where(rng.random(len(wanted)) < 0.9, wanted[:, 6], labels[copied])
        scores = 0.6 * rng.beta(0.6, 6, count)
        scores[copied] = np.exp(-4 * np.abs(error).sum(axis=1) * rng.lognormal(0, 0.3, len(wanted)))
        scores = np.maximum(scores, 0.001)
        if workload.rounded:
            boxes, scores = boxes.round(2), scores.round(3)
        else:
            boxes, scores = boxes.astype(np.float32), scores.astype(np.float32)
        rows = np.column_stack([self.image_ids[slots], boxes, scores, labels])
        order = np.lexsort((-scores, slots)) if workload.by_score else slice(None)
        return rows[order], origins[order]

    def truth(self):
        workload, rng = self.workload, np.random.default_rng(2)
        images = [
            {"id": key, "file_name": f"{key:012}.jpg", "width": WIDTH, "height": HEIGHT}
            for key in self.image_ids.tolist()
        ]
        categories = [{"id": key, "name": f"class {key}"} for key in range(1, workload.classes + 1)]
        if workload.federated:
            for category in categories:
                category["frequency"] = "fcr"[3 * (category["id"] - 1) // workload.classes]
            for image in images:
                listed = sorted(set(random_labels(rng, 12, workload.classes).tolist()))
                image["neg_category_ids"], image["not_exhaustive_category_ids"] = (
                    listed[1:],
                    listed[:1],
                )
        annotations = []
        for row in rng.permutation(len(self.objects)).tolist():
            image, *box, crowd, label = self.objects[row].tolist()
            annotation = {"segmentation": [outline(box, 24)]} if workload.polygons else {}
            annotation |= {"area": round(box[2] * box[3] * 0.78, 2), "iscrowd": int(crowd)}
            annotation |= {
                "image_id": int(image),
                "bbox": box,
                "category_id": int(label),
                "id": row + 1,
            }
            if workload.iou_type == "keypoints":
                seen = rng.random(17) < 0.7
                points = np.column_stack([pose(box, row).round(), np.full(17, 2)]) * seen[:, None]
                annotation |= {
                    "keypoints": points.astype(int).ravel().tolist(),
                    "num_keypoints": int(seen.sum()),
                }
            annotations.append(annotation)
        return {"info": {}, "images": images, "annotations": annotations, "categories": categories}

    def results(self, rows=slice(None)):
        records, kind = [], self.workload.iou_type
        for (image, *box, score, label), origin in zip(
            self.rows[rows].tolist(), self.origins[rows].tolist(), strict=True
        ):
            shape = {"bbox": box}
            if kind == "segm":
                rle = boxscore.mask.frPyObjects(outline(box, 12), HEIGHT, WIDTH)
                shape = {"segmentation": rle | {"counts": rle["counts"].decode()}}
            elif kind == "keypoints":
                points = np.column_stack([pose(box, origin).round(2), np.ones(17)])
                shape = {"keypoints": points.ravel().tolist()}
            records.append(
                {"image_id": int(image), "category_id": int(label), **shape, "score": score}
            )
        return records


POSES = np.random.default_rng(3).random((64, 17, 2))
CIRCLES = {n: np.exp(2j * np.pi * np.arange(n) / n).view(float).reshape(n, 2) for n in (12, 24)}


def pose(box, number):
    return box[:2] + POSES[number % len(POSES)] * box[2:]


def outline(box, vertices):
    return (box[:2] + (CIRCLES[vertices] + 1) / 2 * box[2:]).round(2).ravel().tolist()


def write_results(data, path):
    with path.open("w") as file:
        for first in range(0, len(data.rows), 100_000):
            file.write("[" if first == 0 else ", ")
            file.write(json.dumps(data.results(slice(first, first + 100_000)))[1:-1])
        file.write("]")


def prepare(name, cache):
    """The folder with a workload's truth.json, rows.npy and, except for `raw`, results.json."""
    folder = Path(cache) / name
    if not (folder / "rows.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        data = DataSet(WORKLOADS[name])
        (folder / "truth.json").write_text(json.dumps(data.truth()))
        if name != "raw":
            write_results(data, folder / "results.json")
        np.save(folder / "rows.npy", data.rows)
    return folder


def as_records(rows):
    return [
        {"image_id": int(image), "category_id": int(label), "bbox": box, "score": score}
        for image, *box, score, label in rows.tolist()
    ]
