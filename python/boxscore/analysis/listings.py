"""Tables with a row for each image or prediction."""

from typing import Any

import numpy as np

from boxscore.analysis.blame import BACKGROUND, CLASSIFICATION, KINDS, LOCALIZATION, Blame, Overlaps
from boxscore.arrays import INDEX, NONE, Array, ratio
from boxscore.engine.matching import HIGHEST_THRESHOLD, thresholds_of
from boxscore.engine.outcomes import FALSE_POSITIVE, TRUE_POSITIVE
from boxscore.result import Result
from boxscore.table import Table, texts

SUSPICIONS = {BACKGROUND: "missing label", CLASSIFICATION: "wrong class", LOCALIZATION: "loose box"}


def per_image(result: Result, iou: float | None, threshold: float | None) -> Table:
    outcomes, lane = result.outcomes, result.threshold_number(iou)
    threshold = result.threshold_or_best(threshold, iou)
    kept, verdicts = outcomes.scores >= threshold, result.verdicts(lane)

    def count(marked: Array, starts: Array) -> Array:
        return outcomes.by_image(np.diff(np.flatnonzero(marked).searchsorted(starts)))

    objects = count(outcomes.counted_objects(), outcomes.object_starts)
    tp, fp = (
        count(kept & (verdicts == v), outcomes.prediction_starts)
        for v in (TRUE_POSITIVE, FALSE_POSITIVE)
    )
    columns = {"file_name": texts(result.images.file_names), "image_id": texts(result.images.ids)}
    columns |= {
        "objects": objects,
        "tp": tp,
        "fp": fp,
        "fn": objects - tp,
        "mistakes": fp + objects - tp,
    }
    columns |= {"precision": ratio(tp, tp + fp), "recall": ratio(tp, objects)}
    return Table(columns, f"{result.iou_text(lane)}, scores from {threshold:g}")


def _predictions(result: Result, places: Array) -> dict[str, Any]:
    outcomes = result.outcomes
    images = outcomes.images_of(outcomes.prediction_starts)[places]
    columns = {
        "file_name": texts(result.images.file_names)[images],
        "image_id": texts(result.images.ids)[images],
        "class": texts(result.classes.names)[outcomes.labels[places]],
        "score": outcomes.scores[places],
    }
    if result.has_boxes:
        evidence = result.evidence
        corners = (
            evidence.predictions._replace(masks=None)
            .take(evidence.prediction_rows(places))
            .in_format("xyxy")
        )
        columns |= dict(zip(("x_min", "y_min", "x_max", "y_max"), corners.T, strict=True))
    return columns


def _class_names(result: Result, objects: Array) -> Array:
    no_class = INDEX.type(len(result.classes))
    labels = np.append(result.outcomes.object_labels, no_class).take(objects, mode="clip")
    names: Array = texts([*result.classes.names, None])[labels]
    return names


def per_prediction(result: Result, iou: float | None) -> Table:
    """The error, and the object's class and IoU, need the boxes."""
    outcomes, lane = result.outcomes, result.threshold_number(iou)
    verdicts = result.verdicts(lane)
    columns = _predictions(result, np.arange(len(verdicts)))
    columns["outcome"] = texts(["FP", "TP", "ignored"])[verdicts]
    if result.has_boxes:
        hits, wrong = (np.flatnonzero(verdicts == v) for v in (TRUE_POSITIVE, FALSE_POSITIVE))
        blame, objects = Blame.of(result, wrong, lane), outcomes.hit_objects(lane)
        floor = thresholds_of(result.protocol, result.classes).min(initial=HIGHEST_THRESHOLD)
        pairs = Overlaps.of(result, hits, floor)
        taken = pairs.objects == objects[hits[pairs.predictions]]
        kinds, ious = np.full(len(verdicts), len(KINDS)), np.full(len(verdicts), np.nan)
        ious[hits[pairs.predictions[taken]]] = pairs.ious[taken]
        kinds[wrong], objects[wrong] = blame.kinds, blame.objects
        ious[wrong] = np.where(blame.objects == NONE, np.nan, blame.ious)
        columns |= {
            "error": texts([*KINDS, None])[kinds],
            "object": _class_names(result, objects),
            "iou": ious,
        }
    table = Table(columns, result.iou_text(lane))
    in_order: Table = table if outcomes.slots is None else table[outcomes.places(outcomes.slots)[0]]
    return in_order


def label_errors(result: Result, iou: float | None, threshold: float | None) -> Table:
    outcomes, lane = result.outcomes, result.threshold_number(iou)
    threshold = result.threshold_or_best(threshold, iou)
    wrong = np.flatnonzero(
        (outcomes.scores >= threshold) & (result.verdicts(lane) == FALSE_POSITIVE)
    )
    blame = Blame.of(result, wrong, lane)
    # A label that a better prediction agrees with is not in doubt.
    agreed = np.full(len(outcomes.object_labels) + 1, -np.inf)
    hits = outcomes.layout.lane_of(outcomes.match_hits, lane, 0)
    agreed[outcomes.match_objects[hits]] = outcomes.scores[outcomes.match_predictions[hits]]
    suspect = np.isin(blame.kinds, list(SUSPICIONS)) & (
        outcomes.scores[wrong] > agreed.take(blame.objects, mode="clip")
    )
    columns = _predictions(result, wrong[suspect])
    columns["suspicion"] = texts([SUSPICIONS.get(kind) for kind in range(len(KINDS))])[
        blame.kinds[suspect]
    ]
    columns |= {
        "labelled": _class_names(result, blame.objects[suspect]),
        "iou": blame.ious[suspect],
    }
    title = f"{result.iou_text(lane)}, scores from {threshold:g}"
    return Table(columns, title).sorted_by("score", descending=True)
