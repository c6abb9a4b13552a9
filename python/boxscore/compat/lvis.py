"""The evaluation API of the `lvis` package."""

import os
from types import SimpleNamespace
from typing import Any

from boxscore.compat.faster import COCO
from boxscore.compat.snapshots import parse_json, read_bytes
from boxscore.engine.figures import named_ranges
from boxscore.errors import InputError
from boxscore.evaluation import evaluate
from boxscore.result import Result

__all__ = ["LVIS", "LVISEval", "LVISResults"]


def _given(ids: Any) -> Any:
    return () if ids is None else ids


class LVIS(COCO):
    def _load_json(self, path: Any) -> Any:
        return parse_json(read_bytes(os.fspath(path)), os.fspath(path))

    img_ann_map = property(lambda self: self.imgToAnns)
    cat_img_map = property(lambda self: self.catToImgs)
    get_img_ids, get_cat_ids = COCO.getImgIds, COCO.getCatIds
    ann_to_rle, ann_to_mask = COCO.annToRLE, COCO.annToMask

    def get_ann_ids(self, img_ids: Any = None, cat_ids: Any = None, area_rng: Any = None) -> Any:
        return self.getAnnIds(_given(img_ids), _given(cat_ids), _given(area_rng))

    def load_anns(self, ids: Any = None) -> Any:
        return self.loadAnns(self.anns if ids is None else ids)

    def load_cats(self, ids: Any = None) -> Any:
        return self.loadCats(self.cats if ids is None else ids)

    def load_imgs(self, ids: Any = None) -> Any:
        return self.loadImgs(self.imgs if ids is None else ids)


class LVISResults(LVIS):
    def __init__(self, lvis_gt: Any, results: Any, max_dets: int = 300) -> None:
        truth = lvis_gt if hasattr(lvis_gt, "loadRes") else LVIS(lvis_gt)
        vars(self).update(vars(truth.loadRes(results)))
        self.max_dets = max_dets


class LVISEval:
    def __init__(self, lvis_gt: Any, lvis_dt: Any, iou_type: str = "segm") -> None:
        self.lvis_gt = lvis_gt if isinstance(lvis_gt, LVIS) else LVIS(lvis_gt)
        is_loaded = isinstance(lvis_dt, LVISResults)
        self.lvis_dt = lvis_dt if is_loaded else LVISResults(self.lvis_gt, lvis_dt)
        self.params = SimpleNamespace(
            iou_type=iou_type, img_ids=sorted(self.lvis_gt.get_img_ids()), max_dets=300
        )
        self.eval: dict[str, Any] = {}
        self.results: dict[str, float] = {}
        self._result: Result | None = None

    def evaluate(self) -> None:
        cap = self.lvis_dt.max_dets
        result = evaluate(
            self.lvis_gt,
            self.lvis_dt,
            protocol="lvis",
            geometry=self.params.iou_type,
            max_detections=cap if cap >= 0 else None,
        )
        is_whole = list(self.params.img_ids) == result.images.ids
        self._result = result if is_whole else result.subset(self.params.img_ids)

    def _evaluated(self) -> Result:
        if self._result is None:
            raise InputError("Please run evaluate() first")
        return self._result

    def accumulate(self) -> None:
        totals = self._evaluated().figures.totals
        counts = list(totals.precision.shape)
        self.eval = {
            "params": self.params,
            "counts": counts,
            "precision": totals.precision,
            "recall": totals.recall(),
        }

    def summarize(self) -> None:
        result, label = self._evaluated(), self.params.max_dets
        self.results = {name: value for name, value in result.metrics.items() if name[:2] == "AP"}
        for suffix, number in {"": 0, **named_ranges(result.protocol)}.items():
            self.results[f"AR{suffix}@{label}"] = result.figures.ar(number)

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def get_results(self) -> dict[str, float]:
        return self.results

    def print_results(self) -> None:
        for name, value in self.results.items():
            kind, suffix = name[:2], name[2:].partition("@")[0]
            title = "Average Precision" if kind == "AP" else "Average Recall"
            iou = f"0.{suffix}" if suffix.isdecimal() else "0.50:0.95"
            size = suffix if suffix in ("s", "m", "l") else "all"
            group = suffix if suffix in ("r", "c", "f") else "all"
            print(
                f" {title:<18} ({kind}) @[ IoU={iou:<9} | area={size:>6s} | "
                f"maxDets={self.params.max_dets:>3d} catIds={group:>3s}] = {value:0.3f}"
            )
