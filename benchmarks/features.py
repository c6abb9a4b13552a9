"""NMS, IoU and the diagnoses. Each contestant does its set-up and returns the work to time."""

from functools import partial
from importlib import import_module

import numpy as np

import boxscore
from benchmarks import evaluations
from boxscore.shapes import convert_boxes

NMS_IOU, NMS_IMAGES, REPLICATES = 0.6, 500, 200


def raw_images(folder, count):
    """The rows of the first images, and their corners."""
    rows = np.load(folder / "rows.npy", mmap_mode="r")
    rows = np.array(rows[: count * 2000])
    # Peers break ties each in their own way, so the scores are made distinct.
    rows[:, 5] += np.arange(len(rows))[::-1] % 2000 * 2.0**-22
    return rows, convert_boxes(rows[:, 1:5], "xywh", "xyxy")


def suppressor(name):
    """A function of one image's corners, scores and labels that gives the kept rows."""
    if name == "torchvision":
        import torch
        from torchvision.ops import batched_nms

        return lambda *columns: batched_nms(*map(torch.from_numpy, columns), NMS_IOU).numpy()
    if name == "OpenCV":
        from cv2.dnn import NMSBoxesBatched

        return lambda boxes, scores, labels: NMSBoxesBatched(
            convert_boxes(boxes, "xyxy", "xywh"), scores, labels, 0, NMS_IOU
        )
    function = getattr(import_module("powerboxes"), "rtree_nms" if "R-tree" in name else "nms")

    def by_class(boxes, scores, labels):
        order = np.argsort(labels, kind="stable")
        classes = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        return np.concatenate(
            [own[function(boxes[own], scores[own], NMS_IOU, 0.0)] for own in classes]
        )

    def shifted(boxes, scores, labels):
        return function(boxes + labels[:, None] * 4096.0, scores, NMS_IOU, 0.0).astype(np.int64)

    return shifted if "R-tree" in name else by_class


def peer_nms(name, rows, corners):
    suppress, scores, labels = suppressor(name), rows[:, 5].copy(), rows[:, 6].astype(np.int32)
    parts = [slice(first, first + 2000) for first in range(0, len(rows), 2000)]
    return lambda: np.concatenate(
        [part.start + suppress(corners[part], scores[part], labels[part]) for part in parts]
    )


def nms(name, folder):
    rows, corners = raw_images(folder, NMS_IMAGES)
    if name == "boxscore":
        columns = rows[:, 5].copy(), NMS_IOU, rows[:, 6].astype(int), rows[:, 0].astype(int)
        work = partial(boxscore.nms, corners, *columns)
    else:
        work = peer_nms(name, rows, corners)
    return lambda: [len(work()) / len(rows)]


def nms_and_evaluation(name, folder):
    rows, corners = raw_images(folder, 5000)
    if name == "boxscore":
        truth, caps = boxscore.read_truth(folder / "truth.json"), evaluations.caps(folder)
        return lambda: evaluations.answer(
            boxscore.evaluate(truth, rows, nms=NMS_IOU, max_detections=caps).stats
        )
    suppress, api = (
        peer_nms(name.partition(" + ")[0], rows, corners),
        evaluations.api_of(name.partition(" + ")[2]),
    )
    truth = api.COCO(str(folder / "truth.json"))
    return lambda: evaluations.answer(
        evaluations.evaluated(api, truth, rows[suppress()], folder).stats
    )


def iou_matrix(name, folder):
    rows = np.load(folder / "rows.npy")
    a, b, crowd = rows[:2000, 1:5].copy(), rows[2000:4000, 1:5].copy(), [False] * 2000
    if name == "boxscore":
        work = partial(boxscore.box_iou, a, b, box_format="xywh")
    elif name == "hotcoco":
        work = partial(import_module("hotcoco").mask.bbox_iou, a, b, crowd)
    elif name == "powerboxes":
        corners = [convert_boxes(side, "xywh", "xyxy") for side in (a, b)]
        distance = import_module("powerboxes").parallel_iou_distance
        return lambda: (1 - distance(*corners)[0, :50]).tolist()
    else:
        work = partial(import_module(f"{evaluations.LIBRARIES[name]}.mask").iou, a, b, crowd)
    return lambda: work()[0, :50].tolist()


def diagnosis(task, name, folder):
    """Starts from a finished evaluation, where the library has such a thing."""
    truth, rows = str(folder / "truth.json"), np.load(folder / "rows.npy")
    models = [rows, rows[rows[:, 5] > 0.1]][: 2 if task == "bootstrap" else 1]
    if name == "boxscore":
        for module in ("errors", "confusion", "comparison"):
            import_module(f"boxscore.analysis.{module}")
        done = [boxscore.evaluate(truth, model) for model in models]
        work = {
            "errors": done[0].errors,
            "confusion": partial(done[0].confusion, threshold=0),
            "bootstrap": partial(
                boxscore.compare, dict(zip("ab", done, strict=False)), replicates=REPLICATES
            ),
        }[task]
    elif name == "vernier":
        function = getattr(
            import_module("vernier.instance"),
            {"errors": "error_decomposition", "confusion": "confusion_matrix"}[task],
        )
        work = partial(function, evaluations.vernier_truth(truth), rows)
    else:
        api = evaluations.api_of(name)
        done = [evaluations.evaluated(api, api.COCO(truth), model, folder) for model in models]
        if task == "bootstrap":
            work = partial(import_module(name).compare, *done, n_bootstrap=REPLICATES)
        else:
            work = getattr(
                done[0], {"errors": "tide_errors", "confusion": "confusion_matrix"}[task]
            )
    # Each library defines these a little differently, so the answers are not compared.
    return lambda: [work() is not None]


def among(contestant, *names):
    return {name: partial(contestant, name) for name in ("boxscore", *names)}


NMS = among(nms, "powerboxes", "powerboxes R-tree", "OpenCV", "torchvision")
NMS_AND_EVALUATION = among(
    nms_and_evaluation, "powerboxes + hotcoco", "powerboxes + ultrafast-pycocotools"
)
IOU = among(iou_matrix, "hotcoco", "ultrafast-pycocotools", "powerboxes", "pycocotools")
ERRORS = among(partial(diagnosis, "errors"), "hotcoco", "vernier")
CONFUSION = among(partial(diagnosis, "confusion"), "hotcoco", "ultrafast-pycocotools", "vernier")
BOOTSTRAP = among(partial(diagnosis, "bootstrap"), "hotcoco")
