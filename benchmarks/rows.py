"""The rows of the table: what is raced, on which input, and the ratio that it must reach."""

from functools import partial
from typing import NamedTuple

from benchmarks import evaluations, features, formats, odd, workloads

REFERENCES = ("pycocotools", "faster-coco-eval", "globox", "supervision")  # slow, so on request


class Row(NamedTuple):
    title: str
    prepare: object
    contestants: dict
    required: float
    repeats: int = 1  # within a process, for a kernel
    tolerance: float = 1e-9


def on(workload):
    return partial(workloads.prepare, workload)


def whole(workload, form, required):
    title = {"files": "files", "array": "N x 7 array", "dicts": "list of dicts"}[form]
    return Row(f"{workload}, {title}", on(workload), evaluations.of_form(form), required)


ROWS = {
    "small": whole("small", "files", 3),
    **{name: whole(name, "files", 5) for name in ("coco", "detr", "dense", "o365")},
    "array": whole("coco", "array", 8),
    "raw": whole("raw", "array", 8),
    "dicts": whole("coco", "dicts", 3),
    "segm": whole("segm", "files", 3),
    "keypoints": whole("keypoints", "files", 2.5),
    "lvis": Row("LVIS, files", on("lvis"), evaluations.LVIS, 3),
    "nms": Row("NMS by class, 500 images", on("raw"), features.NMS, 20, tolerance=1e-4),
    "nms-raw": Row(
        "raw, NMS and evaluation", on("raw"), features.NMS_AND_EVALUATION, 15, tolerance=1e-4
    ),
    "iou": Row("IoU matrix, 2,000 x 2,000", on("small"), features.IOU, 3, repeats=31),
    "batches": Row("coco in batches of 16", on("coco"), evaluations.STREAMING, 5),
    "tide": Row("TIDE errors", on("coco"), features.ERRORS, 3),
    "confusion": Row("confusion matrix", on("coco"), features.CONFUSION, 3),
    "bootstrap": Row("paired bootstrap, 200 replicates", on("coco"), features.BOOTSTRAP, 3),
    "torchvision": Row("torchvision's loop", on("coco"), evaluations.TORCHVISION, 1),
    "detr-loop": Row("DETR's loop", on("coco"), evaluations.DETR, 1),
    "torchmetrics": Row("torchmetrics", on("coco"), evaluations.TORCHMETRICS, 1, tolerance=1e-6),
    **{
        kind: Row(f"reading {kind}", partial(formats.prepare, kind), contestants, 3)
        for kind, contestants in formats.READERS.items()
    },
    **{
        name: Row(f"odd input: {name}", partial(odd.prepare, name), evaluations.of_form("files"), 1)
        for name in odd.SHAPES
    },
}
