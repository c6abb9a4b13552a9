"""Whole evaluations. A contestant does its untimed set-up and returns the work to time."""

import json
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np

import boxscore
from benchmarks import patterns
from benchmarks.workloads import WORKLOADS, as_records

LIBRARIES = {
    "boxscore COCOeval": "boxscore",
    "hotcoco": "hotcoco",
    "ultrafast-pycocotools": "ultrafast_pycocotools",
    "faster-coco-eval": "faster_coco_eval",
    "pycocotools": "pycocotools",
}


def api_of(name):
    if name == "pycocotools":
        modules = [import_module(f"pycocotools.{part}") for part in ("coco", "cocoeval")]
        return SimpleNamespace(COCO=modules[0].COCO, COCOeval=modules[1].COCOeval)
    module = import_module(LIBRARIES.get(name, name))
    evaluator = getattr(module, "COCOeval_faster", None) or module.COCOeval
    return SimpleNamespace(COCO=module.COCO, COCOeval=evaluator)


def answer(stats):
    """All but the first, which some libraries leave at -1 under another cap."""
    return [float(value) for value in list(stats)[1:10]]


def caps(folder):
    workload = WORKLOADS[folder.name]
    return (
        [20]
        if workload.iou_type == "keypoints"
        else [1, 10, 100 if workload.federated else workload.cap]
    )


def thresholds(folder):
    """None for the usual ones."""
    count = WORKLOADS[folder.name].thresholds
    return None if count == 10 else np.union1d([0.5, 0.75], np.linspace(0.051, 0.951, count - 2))


def inputs(folder, form, load):
    """Functions that give the truth and the results. Only files are loaded under the clock."""
    path = str(folder / "truth.json")
    if form == "files":
        return partial(load, path), str(folder / "results.json")
    truth, rows = load(path), np.load(folder / "rows.npy")
    return lambda: truth, rows if form == "array" else as_records(rows)


def native(folder, form):
    workload = WORKLOADS[folder.name]
    truth, results = inputs(folder, form, str if form == "files" else boxscore.read_truth)
    if workload.federated:
        return lambda: boxscore.evaluate(truth(), results, protocol="lvis").stats[:9].tolist()
    options = {
        "geometry": workload.iou_type,
        "max_detections": caps(folder),
        "iou": thresholds(folder),
    }
    return lambda: answer(boxscore.evaluate(truth(), results, **options).stats)


def evaluated(api, truth, results, folder):
    evaluator = api.COCOeval(truth, truth.loadRes(results), WORKLOADS[folder.name].iou_type)
    evaluator.params.maxDets = caps(folder)
    if thresholds(folder) is not None:
        evaluator.params.iouThrs = thresholds(folder)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator


def coco_api(name, folder, form):
    api = api_of(name)
    truth, results = inputs(folder, form, api.COCO)
    return lambda: answer(evaluated(api, truth(), results, folder).stats)


def vernier_evaluator(folder):
    from vernier import instance

    kind = {"bbox": instance.Bbox, "segm": instance.Segm, "keypoints": instance.Keypoints}
    ious = None if thresholds(folder) is None else tuple(thresholds(folder).tolist())
    return instance.Evaluator(
        kind[WORKLOADS[folder.name].iou_type](), "strict", tuple(caps(folder)), ious
    )


def vernier_truth(path):
    from vernier.instance import CocoDataset

    with open(path, "rb") as file:
        return CocoDataset.from_json(file.read())


def vernier(folder, form):
    evaluator, threads = vernier_evaluator(folder), boxscore.threads.thread_count()
    truth, results = inputs(folder, form, vernier_truth)

    def work():
        found = (folder / "results.json").read_bytes() if form == "files" else results
        return answer(evaluator.evaluate(truth(), found, num_threads=threads).stats)

    return work


def of_form(form):
    contestants = {
        "boxscore": native,
        **{n: partial(coco_api, n) for n in LIBRARIES},
        "vernier": vernier,
    }
    return {name: partial(contestant, form=form) for name, contestant in contestants.items()}


def lvis_hotcoco(folder):
    import hotcoco

    def work():
        truth = hotcoco.LVIS(str(folder / "truth.json"))
        evaluator = hotcoco.LVISEval(
            truth, hotcoco.LVISResults(truth, str(folder / "results.json")), "bbox"
        )
        evaluator.run()
        return lvis_answer(evaluator.get_results())

    return work


def lvis_ultrafast(folder):
    api = api_of("ultrafast-pycocotools")

    def work():
        truth = api.COCO(str(folder / "truth.json"))
        evaluator = api.COCOeval(
            truth, truth.loadRes(str(folder / "results.json")), "bbox", lvis_style=True
        )
        evaluator.run()
        return list(map(float, evaluator.stats[:9]))

    return work


def lvis_answer(results):
    return [float(results[f"AP{suffix}"]) for suffix in ("", "50", "75", *"smlrcf")]


LVIS = {
    "boxscore": partial(native, form="files"),
    "hotcoco": lvis_hotcoco,
    "ultrafast-pycocotools": lvis_ultrafast,
}


def batches_of(folder, size=16):
    """For each batch its image records, their annotations and their N x 7 rows."""
    truth, rows = json.loads((folder / "truth.json").read_text()), np.load(folder / "rows.npy")
    by_image = {image["id"]: [] for image in truth["images"]}
    for annotation in truth["annotations"]:
        annotation.pop("segmentation", None)
        by_image[annotation["image_id"]].append(annotation)
    each = len(rows) // len(by_image)
    return truth["categories"], [
        (
            images,
            [by_image[image["id"]] for image in images],
            rows[first * each : (first + size) * each],
        )
        for first in range(0, len(by_image), size)
        for images in [truth["images"][first : first + size]]
    ]


def image_dicts(batch):
    """Predictions and targets as torchmetrics takes them, with xywh boxes."""
    images, annotations, rows = batch
    fields = {"boxes": "bbox", "labels": "category_id", "area": "area", "iscrowd": "iscrowd"}
    predictions, targets = [], []
    for image, own, found in zip(images, annotations, np.split(rows, len(images)), strict=True):
        columns = {
            "boxes": found[:, 1:5].copy(),
            "scores": found[:, 5].copy(),
            "labels": found[:, 6].astype(int),
        }
        predictions.append({"image_id": image["id"], **columns})
        target = {
            name: np.array([a[field] for a in own], int if name in ("labels", "iscrowd") else float)
            for name, field in fields.items()
        }
        targets.append(target | {"image_id": image["id"], "boxes": target["boxes"].reshape(-1, 4)})
    return predictions, targets


def stream_boxscore(folder, flat):
    batches, make = batches_of(folder)[1], boxscore.Evaluator
    truth = boxscore.read_truth(folder / "truth.json") if flat else None
    updates = [(batch[2],) if flat else image_dicts(batch) for batch in batches]

    def work():
        evaluator = make(truth, box_format="xywh")
        for update in updates:
            evaluator.update(*update)
        return answer(evaluator.compute().stats)

    return work


def stream_hotcoco(folder):
    from hotcoco import StreamingEval

    categories, batches = batches_of(folder)
    updates = [
        (images, [a for own in annotations for a in own], rows)
        for images, annotations, rows in batches
    ]

    def work():
        stream = StreamingEval(categories, iou_type="bbox")
        for update in updates:
            stream.update(*update)
        evaluator = stream.finalize()
        evaluator.accumulate()
        evaluator.summarize()
        return answer(evaluator.stats)

    return work


def stream_vernier(folder):
    evaluator, truth = vernier_evaluator(folder), vernier_truth(folder / "truth.json")
    updates = [image_dicts(batch)[0] for batch in batches_of(folder)[1]]

    def work():
        with evaluator.background(truth, num_threads=boxscore.threads.thread_count()) as stream:
            for update in updates:
                stream.submit(update)
            return answer(stream.finalize().stats)

    return work


STREAMING = {
    "boxscore": partial(stream_boxscore, flat=False),
    "boxscore columns": partial(stream_boxscore, flat=True),
    "hotcoco": stream_hotcoco,
    "vernier": stream_vernier,
}


def patched(name):
    """Has `import pycocotools` give that library."""
    if name.startswith("boxscore"):
        boxscore.patch()
    elif name == "vernier":
        import_module("vernier").patch_pycocotools()
    elif name != "pycocotools":
        import_module(LIBRARIES[name]).init_as_pycocotools()
    return api_of("pycocotools")


def pattern(loop, name, folder):
    api = patched(name)
    truth = api.COCO(str(folder / "truth.json"))
    batches = [
        ([image["id"] for image in images], as_records(rows))
        for images, _, rows in batches_of(folder)[1]
    ]
    return lambda: answer(loop(api, truth, batches).stats)


def torchmetrics(name, folder):
    patched(name)
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    def tensors(records):
        return [{n: torch.from_numpy(v) for n, v in r.items() if n != "image_id"} for r in records]

    updates = [list(map(tensors, image_dicts(batch))) for batch in batches_of(folder)[1]]

    def work():
        metric = MeanAveragePrecision(box_format="xywh")
        for update in updates:
            metric.update(*update)
        figures = metric.compute()
        return [float(figures[key]) for key in ("map", "map_50", "map_small", "mar_100")]

    return work


def client(contestant):
    return {name: partial(contestant, name) for name in (*LIBRARIES, "vernier")}


TORCHVISION = client(partial(pattern, patterns.torchvision))
DETR = client(partial(pattern, patterns.detr))
TORCHMETRICS = client(torchmetrics)
