"""The acceptance report: one HTML file that needs no network."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from boxscore.analysis.comparison import Comparison, compare
from boxscore.analysis.curve import Curve
from boxscore.analysis.deployment import chosen_or_reason
from boxscore.analysis.points import OperatingPoint
from boxscore.analysis.requirements import Requirement, check_requirements
from boxscore.output import PathLike, write_text
from boxscore.report.pictures import plot_url, worst_pictures
from boxscore.report.templating import render
from boxscore.result import Result
from boxscore.table import Table
from boxscore.text import printable

MOST_CLASSES = 2000  # in the table and the slider; those with the most objects
WORST_IMAGES = 12
REPLICATES = 200
# A report is passed on, and its reader has no business with the writer's folders.
FOLDERS = re.compile(r"^(?:(?!: ).)*[\\/]|(?<= )\S*[\\/]")


def write_report(
    results: Mapping[str, Result],
    path: PathLike,
    *,
    title: str = "Detector evaluation",
    images: PathLike | None = None,
    iou: float | None = None,
    require: str | Sequence[str] = (),
    baseline: Any = None,
    comparison: Comparison | None = None,
    **target: Any,
) -> None:
    """`images` is the folder to show the worst images from, and `require` decides PASS or FAIL.

    `target` chooses the threshold as in `Curve.choose`. Without it, that is the threshold of the
    first requirement that has one, or else that of the best F1.
    """
    require = [require] if isinstance(require, str) else list(require)
    if comparison is None and len(results) > 1:
        comparison = compare(results, iou=iou, replicates=REPLICATES)
    aimed = (r for r in map(Requirement.parse, require) if r.target and not target)
    name, target = next(((r.name, r.target) for r in aimed), (None, target))
    models = []
    for model, result in results.items():
        checks = check_requirements(result, require, baseline, iou)
        curve = result.curve(name, iou=iou)
        point, verdict = _verdict(curve, target, checks)
        models.append(
            {"name": model, "checks": checks, **verdict, **_details(result, iou, point, images)}
        )
    plot = comparison and plot_url(comparison.plot, 5.2, 5.2)
    write_text(
        path, render("report.html", title=title, models=models, comparison=comparison, plot=plot)
    )


def _verdict(
    curve: Curve, target: dict[str, Any], checks: Table
) -> tuple[OperatingPoint, dict[str, Any]]:
    point, passed = (
        chosen_or_reason(curve, target),
        bool(checks["passed"].all()) if len(checks) else None,
    )
    if isinstance(point, str):
        reason, point, passed = f"{point.capitalize()}. ", curve.best_f(), False
    else:
        reason, passed = (
            "",
            True if passed is None and target.keys() & {"recall", "precision"} else passed,
        )
    scope = "" if curve.label is None else f"{curve.name}: "
    aim = ", ".join(
        f"{name.replace('_', ' ')} {value}" for name, value in target.items() if value is not None
    )
    basis = "the best F1" if reason or not target else "the knee" if "knee" in target else aim
    notes = [
        f"The threshold is chosen for {basis}. Precision is {point.precision:.3f} and recall "
        f"{point.recall:.3f}, at {curve.result.iou_text(curve.lane[0])}."
    ]
    return point, {
        "sentence": scope + reason + point.sentence(),
        "passed": passed,
        "notes": [*notes, *point.describe()[1:]],
    }


def _details(
    result: Result, iou: float | None, point: OperatingPoint, images: PathLike | None
) -> dict[str, Any]:
    pooled, threshold = result.curve(iou=iou), point.threshold
    if pooled.last_kept(short := float(point.threshold_text)) == pooled.last_kept(threshold):
        threshold = short
    labels = np.sort(np.argsort(-result.per_class["objects"], kind="stable")[:MOST_CLASSES])
    stops = _stops(pooled, threshold)
    series, points = [_counts(pooled, stops)], []
    for label in labels.tolist():
        curve = Curve(result, label, iou)
        series.append(_counts(curve, stops))
        points.append(curve.at_threshold(threshold))
    figures = {
        name: column for name, column in result.per_class[labels].columns.items() if name != "id"
    }
    figures |= {
        name: [getattr(own, name) for own in points] for name in ("precision", "recall", "fp", "fn")
    }
    scope = f"The {MOST_CLASSES:,} classes with the most objects. " * (
        len(labels) < len(result.classes)
    )
    knee = chosen_or_reason(pooled, {"knee": True})
    worst = result.worst_images(len(result.images), iou=iou, threshold=threshold)
    details = {
        "result": result,
        "classes": Table(
            figures, f"{scope}Precision, recall, fp and fn are at threshold {point.threshold_text}."
        ),
        "slider": {
            "stops": stops,
            "start": stops.index(threshold) if threshold in stops else 0,
            "images": len(result.images),
            "series": series,
        },
        "hint": getattr(knee, "note", ""),
        "curve_plots": [
            plot_url(partial(pooled.plot, points=pooled.at_threshold(threshold)), 4.8, 4.8),
            plot_url(pooled.plot_thresholds, 4.8, 4.8),
        ],
        "worst": worst[:WORST_IMAGES],
        "warnings": [FOLDERS.sub("", warning) for warning in result.warnings],
        "errors": None,
        "pictures": [],
    }
    if result.has_boxes:
        errors, confusion = result.errors(iou=iou), result.confusion(iou=iou, threshold=threshold)
        plots = [
            plot_url(errors.plot, 4.8, 4.8),
            plot_url(partial(confusion.plot, classes=12), 4.8, 4.8),
        ]
        details |= {"errors": errors, "error_plots": plots}
    if images is not None:
        details["pictures"] = worst_pictures(result, worst, WORST_IMAGES, images, iou, threshold)
    return details


def _stops(curve: Curve, threshold: float) -> list[float]:
    low, high = (curve.thresholds[-1], curve.thresholds[0]) if len(curve.tp) else (0, 1)
    stops = np.arange(101) / 100 if 0 <= low <= high <= 1 else np.linspace(low, high, 101)
    return sorted({*stops.tolist(), *[threshold] * bool(np.isfinite(threshold))})


def _counts(curve: Curve, stops: list[float]) -> dict[str, Any]:
    at = curve.last_kept(stops)
    tp, fp = (np.append(counts, 0)[at].tolist() for counts in (curve.tp, curve.fp))
    return {"name": printable(curve.name), "objects": curve.objects, "tp": tp, "fp": fp}
