"""torchmetrics' `MeanAveragePrecision`, on an `Evaluator`."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

from boxscore import _core
from boxscore.arrays import Array, firsts, to_numpy
from boxscore.compat import summary
from boxscore.compat.params import GEOMETRIES, Grid, Params
from boxscore.compat.totals import Totals
from boxscore.engine.geometries import similarity
from boxscore.engine.scene import Coded, Groups, Objects, Rows
from boxscore.errors import InputError, one_of
from boxscore.result import Result
from boxscore.scale.evaluator import Evaluator
from boxscore.shapes import BOX_FORMATS

Records = Sequence[Mapping[str, Any]]
SIZES = ("small", "medium", "large")


class MeanAveragePrecision(Metric):
    """Takes torchmetrics' arguments and gives its keys. `backend` is accepted and has no effect.

    Images that have an `image_id` count once, however often a distributed sampler repeats them.
    """

    is_differentiable, higher_is_better, full_state_update = False, True, True

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | tuple[str, ...] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_type = (iou_type,) if isinstance(iou_type, str) else tuple(iou_type)
        one_of("box_format", box_format, BOX_FORMATS)
        one_of("average", average, ("macro", "micro"))
        for kind in self.iou_type:
            one_of("iou_type", kind, ("bbox", "segm"))
        self.box_format, self.average = box_format, average
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self.iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
        self.rec_thresholds = rec_thresholds or torch.linspace(0.0, 1.0, 101).tolist()
        self.max_detection_thresholds = sorted(max_detection_thresholds or [1, 10, 100])
        if len(self.max_detection_thresholds) != 3:
            raise InputError("max_detection_thresholds: expected three numbers")
        options = {
            "iou": self.iou_thresholds,
            "max_detections": sorted(set(self.max_detection_thresholds)),
        }
        self._evaluators = {
            (kind, pooled): Evaluator(
                box_format="xywh", geometry=GEOMETRIES[kind], keep_boxes=extended_summary, **options
            )
            for kind, pooled in product(self.iou_type, {False, average == "micro"})
        }

    def _prepared(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """torchmetrics converts boxes in their own type, and takes an area of 0 for none."""
        prepared = dict(record)
        if "boxes" in record:
            boxes = to_numpy(record["boxes"], "boxes").reshape(-1, 4)
            corner, sides = boxes[:, :2], boxes[:, 2:]
            if self.box_format == "cxcywh":
                corner, sides = corner - sides / 2, corner + sides / 2
            prepared["boxes"] = np.concatenate(
                [corner, sides if self.box_format == "xywh" else sides - corner], 1, dtype=float
            )
        if "scores" not in record and ("area" in record or len(self.iou_type) > 1):
            area = to_numpy(record.get("area", np.zeros(len(record["labels"]))), "area")
            by_mask = len(self.iou_type) > 1 and len(area)
            prepared["area"] = np.where(
                area > 0,
                area,
                to_numpy(record["masks"], "masks").sum((1, 2)) if by_mask else np.nan,
            )
        return prepared

    def _matched(self, preds: Records, target: Records, evaluators: dict[Any, Evaluator]) -> None:
        sides = [list(map(self._prepared, side)) for side in (preds, target)]
        for (_, pooled), evaluator in evaluators.items():
            if pooled:
                evaluator.update(
                    *(
                        [r | {"labels": np.zeros(len(r["labels"]), int)} for r in side]
                        for side in sides
                    )
                )
            else:
                evaluator.update(*sides)

    def _batch(self, preds: Records, target: Records) -> dict[Any, Evaluator]:
        """Adds a batch to all the evaluators or to none."""
        batch = {key: evaluator.empty_copy() for key, evaluator in self._evaluators.items()}
        self._matched(preds, target, batch)
        for key, evaluator in self._evaluators.items():
            evaluator.merge(batch[key])
        return batch

    def update(self, preds: Records, target: Records) -> None:
        if len(self._evaluators) == 1:
            self._matched(preds, target, self._evaluators)
        else:
            self._batch(preds, target)

    def forward(self, preds: Records, target: Records) -> dict[str, Any]:
        """Updates, and gives the figures of this batch alone."""
        self._forward_cache = figures = self._figures(self._batch(preds, target))
        self._update_count += 1
        self._computed = None
        return figures

    def reset(self) -> None:
        super().reset()
        for evaluator in self._evaluators.values():
            evaluator.reset()

    def compute(self) -> dict[str, Any]:
        evaluators = self._evaluators
        if self.sync_on_compute and self.distributed_available_fn():
            evaluators = {key: one.gather(self.process_group) for key, one in evaluators.items()}
        return self._figures(evaluators)

    def _totals(self, result: Result) -> tuple[Totals, Params]:
        params = Params("bbox")
        params.catIds, params.iouThrs = result.classes.ids, self.iou_thresholds
        params.maxDets, params.recThrs = self.max_detection_thresholds, self.rec_thresholds
        return Totals.of_outcomes(result.outcomes, Grid(params), params, result.threads), params

    def _figures(self, evaluators: dict[Any, Evaluator]) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        caps = self.max_detection_thresholds
        names = ["map", "map_50", "map_75", *(f"map_{size}" for size in SIZES)]
        names += [f"mar_{suffix}" for suffix in (*caps, *SIZES)]
        for kind in self.iou_type:
            by_class = evaluators[kind, False].compute()
            result = evaluators[kind, True].compute() if self.average == "micro" else by_class
            totals, params = self._totals(result)
            stats = [summary.value_of(totals, params, *row) for row in summary.rows_of(params, 100)]
            own: dict[str, Any] = {
                n: torch.tensor([v], dtype=torch.float32) for n, v in zip(names, stats, strict=True)
            }
            if self.extended_summary:
                arrays, own["ious"] = totals.as_dict(), _ious(result)
                own |= {
                    name: torch.from_numpy(arrays[name])
                    for name in ("precision", "recall", "scores")
                }
            each = (
                totals
                if result is by_class or not self.class_metrics
                else self._totals(by_class)[0]
            )
            for name, values in (
                ("map", each("AP", 0, -1)),
                (f"mar_{caps[-1]}", each("AR", 0, -1)[None]),
            ):
                means = values.mean(axis=(0, 1)) if self.class_metrics else [-1]
                own[f"{name}_per_class"] = torch.tensor(means, dtype=torch.float32)
            prefix = f"{kind}_" if len(self.iou_type) > 1 else ""
            figures |= {prefix + name: value for name, value in own.items()}
        return figures | {"classes": torch.tensor(by_class.classes.ids, dtype=torch.int32)}


def _ious(result: Result) -> dict[Any, Any]:
    """A matrix for each image and class, with the predictions under the cap by falling score."""
    outcomes, (found, wanted, _, _, roles), count = (
        result.outcomes,
        result.evidence,
        len(result.classes),
    )
    rows = Rows(
        Groups.from_starts(outcomes.prediction_starts),
        Coded.plain(outcomes.labels, count),
        outcomes.scores,
        found,
    )
    objects = Objects(
        Groups.from_starts(outcomes.object_starts),
        Coded.plain(outcomes.object_labels, count),
        count,
        wanted,
        roles,
    )
    places, _, values = _core.find_pairs(
        rows, objects, similarity(found, wanted, result.protocol), -np.inf, result.threads
    )
    kept = outcomes.kinds[places] < len(outcomes.layout.caps) * outcomes.layout.cell_count
    cells: Array = (
        outcomes.images_of(outcomes.prediction_starts)[places].astype(np.int64) * count
        + outcomes.labels[places]
    )
    order = np.flatnonzero(kept)[cells[kept].argsort(kind="stable")]
    matrices: dict[Any, Any] = {cell: [] for cell in product(result.images.ids, result.classes.ids)}
    for pairs in np.split(order, np.flatnonzero(firsts(cells[order]))[1:]) if len(order) else ():
        image, label = divmod(int(cells[pairs[0]]), count)
        matrix = values[pairs].reshape(firsts(places[pairs]).sum(), -1)
        matrices[result.images.ids[image], result.classes.ids[label]] = torch.tensor(
            matrix, dtype=torch.float32
        )
    return matrices
