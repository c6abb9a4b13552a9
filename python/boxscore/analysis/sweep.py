"""AP at each of several NMS settings, from one loading and one pass of NMS."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxscore.arrays import INDEX, Floats
from boxscore.engine.matching import match_scene
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Scene
from boxscore.errors import InputError, one_of, warn
from boxscore.evaluation import split_options
from boxscore.result import Result
from boxscore.settings import Settings
from boxscore.staging import stage
from boxscore.suppression import NMS, suppress_at_each
from boxscore.table import Table, Tabular, texts

IOUS = (0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8)
MOST_SETTINGS = 10_000


def sweep_nms(
    truth: Any,
    predictions: Any,
    ious: Sequence[float] = IOUS,
    *,
    min_scores: Sequence[float] | None = None,
    metric: str = "AP",
    **options: Any,
) -> "Sweep":
    """Evaluates raw predictions at each NMS threshold and score floor.

    The options are those of `evaluate`. An `NMS` given as `nms` sets its other fields.
    """
    settings, inputs = split_options(options)
    base, threads = settings.nms or NMS(), inputs.threads
    ious = sorted({NMS(iou).iou for iou in np.ravel(ious).tolist()})
    floors = [base.min_score] if min_scores is None else sorted(set(np.ravel(min_scores).tolist()))
    if not 0 < len(ious) * len(floors) <= MOST_SETTINGS:
        raise InputError(f"ious and min_scores: expected 1 to {MOST_SETTINGS:,} settings together")
    rules = [dataclasses.replace(base, min_score=floor) for floor in floors]
    truth, predictions = inputs.truth(truth), inputs.predictions(predictions)
    staged = stage(truth, predictions, settings)
    settings, scene = staged.settings, staged.scene(predictions, threads)
    if metric[2:] not in ("s", "m", "l") and "_" not in metric:
        settings = settings.replace(
            protocol=settings.protocol.replace(size_ranges=settings.protocol.size_ranges[:1])
        )

    def results() -> Iterator[Result]:
        survivors = suppress_at_each(scene.rows, len(scene.classes), rules[0], ious, threads)
        for iou, rows in zip(ious, survivors, strict=True):
            for rule, outcomes in zip(
                rules,
                _at_each_floor(scene._replace(rows=rows), rules, settings, threads),
                strict=True,
            ):
                own = settings.replace(nms=dataclasses.replace(rule, iou=iou))
                yield Result(outcomes, staged.images, staged.classes, own, None, threads)

    sweep = Sweep(results(), metric, str(staged.settings.protocol))
    warn(staged.findings)
    return sweep


def _at_each_floor(
    scene: Scene, rules: list[NMS], settings: Settings, threads: int
) -> Iterator[Outcomes]:
    """A low score suppresses no higher one, so a floor only shortens each image's survivors."""
    lowest = match_scene(scene, settings, False, threads)
    yield lowest
    groups = scene.rows.groups
    for rule in rules[1:]:
        counts = np.diff(
            np.flatnonzero(lowest.scores >= rule.min_score).searchsorted(lowest.prediction_starts)
        )
        rows = scene.rows._replace(
            groups=groups._replace(ends=groups.begins + counts.astype(INDEX))
        )
        yield match_scene(scene._replace(rows=rows), settings, False, threads)


class Sweep(Tabular):
    """`table` has a row for each setting. `best` is an `NMS`; `per_class` has each class's best."""

    def __init__(self, results: Iterator[Result], metric: str, rules: str) -> None:
        self.metric, self.rules = metric, rules
        settings: list[NMS] = []
        rows, by_class = [], []
        for result in results:
            one_of("metric", metric, result.metrics)
            nms = result.settings.nms or NMS()
            floor = {} if nms.min_score is None else {"min_score": nms.min_score}
            rows.append(
                {"iou": nms.iou, **floor, "kept": len(result.outcomes.scores), **result.metrics}
            )
            by_class.append(
                result.per_class[metric if metric in result.per_class.columns else "AP"]
            )
            settings.append(nms)
            names = texts(result.classes.names)
        self.table = Table.from_rows(rows)
        best = int(self.table[metric].argmax())
        self.best = settings[best]
        figures: Floats = np.array(by_class)
        defined = np.isfinite(figures[0])
        figures = figures[:, defined]
        own = np.where(figures.max(axis=0) > figures[best], figures.argmax(axis=0), best)
        columns: dict[str, Any] = {
            name: self.table[name][own] for name in ("iou", "min_score") if name in rows[0]
        }
        columns |= {metric: figures.max(axis=0), "gain": figures.max(axis=0) - figures[best]}
        self.per_class = Table(
            {"name": names[defined], **columns}, "The best setting for each class"
        )

    def describe(self) -> list[str]:
        return [
            self.rules,
            f"The best {self.metric}, {self.table[self.metric].max():.3f}, is with {self.best}.",
        ]

    def tables(self) -> list[Table]:
        return [self.table, self.per_class]

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": list(self.table),
            "best": vars(self.best),
            "per_class": list(self.per_class),
            "protocol": self.rules,
        }

    def plot(self, ax: Any = None) -> Any:
        from boxscore.report.diagnosis_plots import plot_sweep

        return plot_sweep(self, ax)
