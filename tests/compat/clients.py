"""Usage: clients.py FOLDER CLIENT... Writes what each client computes."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

FOLDER = Path(sys.argv[1])


def paths(kind="bbox"):
    return str(FOLDER / kind / "truth.json"), str(FOLDER / kind / "results.json")


def tide():
    from tidecv import TIDE, datasets

    found, (truth, results) = TIDE(), paths("segm")
    found.evaluate(datasets.COCO(truth), datasets.COCOResult(results), mode=TIDE.MASK)
    return found.get_main_errors()


def torchmetrics():
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    figures = []
    for kind, backend in (
        ("bbox", "pycocotools"),
        ("segm", "pycocotools"),
        ("bbox", "faster_coco_eval"),
    ):
        is_first = backend == "pycocotools"
        metric = MeanAveragePrecision(
            "xywh", kind, class_metrics=True, extended_summary=is_first, backend=backend
        )
        truth = COCO(paths(kind)[0])
        sides = truth.loadRes(paths(kind)[1]), truth
        for image in truth.imgs:
            batch = []
            for side, fields in zip(
                sides, ({"scores": "score"}, {"iscrowd": "iscrowd"}), strict=True
            ):
                records = side.imgToAnns[image]
                columns = {
                    n: np.array([r[f] for r in records])
                    for n, f in {"labels": "category_id", "boxes": "bbox", **fields}.items()
                }
                if kind == "segm":
                    columns["masks"] = np.array([side.annToMask(r) for r in records], bool).reshape(
                        -1, 200, 200
                    )
                batch.append([{name: torch.from_numpy(values) for name, values in columns.items()}])
            metric.update(*batch)
        computed = metric.compute()
        figures.append(
            [
                {
                    str(tuple(map(int, cell))): matrix
                    for cell, matrix in computed.pop("ious", {}).items()
                },
                computed,
            ]
        )
    return figures


def coco_detection():
    from PIL import Image
    from torchvision.datasets import CocoDetection

    data_set = CocoDetection(FOLDER, paths("segm")[0])
    for image in data_set.coco.imgs.values():
        Image.new("RGB", (4, 4)).save(FOLDER / image["file_name"])
    return [target for _, target in data_set]


def coco_eval():
    from coco_eval import CocoEvaluator

    truth, results = COCO(paths()[0]), json.loads(Path(paths()[1]).read_text())
    evaluator = CocoEvaluator(truth, ["bbox"])
    for parity in (0, 1):
        evaluator.update([record for record in results if record["image_id"] % 2 == parity])
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.coco_eval["bbox"].stats


def sahi():
    from sahi.scripts.coco_evaluation import evaluate

    return evaluate(*paths(), out_dir=str(FOLDER / "sahi"), classwise=True, return_dict=True)[
        "eval_results"
    ]


def ultralytics():
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(FOLDER))
    from ultralytics.models.yolo.detect import DetectionValidator

    validator = DetectionValidator(save_dir=FOLDER, args={"save_json": True})
    files = [f"{key}.jpg" for key in COCO(paths()[0]).getImgIds()[1:]]
    validator.dataloader = SimpleNamespace(dataset=SimpleNamespace(im_files=files))
    vars(validator).update(is_coco=True, jdict=[{}], training=False, gdict=None)
    return validator.coco_evaluate({}, Path(paths()[1]), Path(paths()[0]))


found = {name: globals()[name]() for name in sys.argv[2:]}
found["library"] = COCOeval.__module__.partition(".")[0]
(FOLDER / "answers.json").write_text(
    json.dumps(found, default=lambda array: array.tolist()).replace("NaN", "null")
)
