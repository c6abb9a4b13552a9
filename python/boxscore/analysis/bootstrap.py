"""Resamples the images, by giving each one's outcomes a weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.curve import Curve
from boxscore.arrays import INDEX, Array, Floats, Indices, indices, ratio, starts_of
from boxscore.engine.figures import counted_level, named_thresholds, reading_of
from boxscore.engine.outcomes import NOT_COUNTED, TRUE_POSITIVE
from boxscore.errors import InputError, number
from boxscore.interpolation import INTERPOLATIONS, Reading
from boxscore.result import Result
from boxscore.table import Table

MOST_REPLICATES = 100_000
MOST_WEIGHTS = 2**31


class Judged(NamedTuple):
    """Mirrors JudgedRanking in cpp/engine/bootstrap.hpp."""

    starts: Indices
    images: Indices
    hits: Array
    scores: Floats | None
    object_starts: Indices
    object_images: Indices


class Resampling:
    """`counts` has how often each replicate draws each image."""

    def __init__(self, image_count: int, replicates: int, level: float, seed: int) -> None:
        replicates = int(number("replicates", replicates, 1, MOST_REPLICATES))
        if not 0 < image_count * replicates <= MOST_WEIGHTS:
            raise InputError(f"replicates: times the images, expected 1 to {MOST_WEIGHTS:,}")
        self.tail = (1 - number("level", level, 0.01, 0.9999)) / 2
        self.title = f"{100 * level:g}% intervals from {replicates:,} resamplings of the images"
        step, rng = _core.REPLICATES_AT_ONCE, np.random.default_rng(seed)
        padded = np.zeros((-(-replicates // step) * step, image_count), np.uint8)
        self.counts = padded[:replicates]
        for row in self.counts:
            row[:] = np.bincount(rng.integers(image_count, size=image_count), minlength=image_count)
        self._blocks = np.ascontiguousarray(padded.reshape(-1, step, image_count).swapaxes(1, 2))

    def _read(self, judged: Judged, reading: Reading, mixtures: Floats, threads: int) -> Floats:
        values = _core.reweigh(
            judged, self._blocks, reading, np.ascontiguousarray(mixtures), threads
        )
        return values.reshape(-1, len(judged.starts) - 1, len(mixtures))[: len(self.counts)]

    def ap(self, result: Result) -> dict[str, Floats]:
        """The protocol's AP figures, in each replicate."""
        outcomes, protocol = result.outcomes, result.protocol
        (ranked, starts), reading = result.ranking(), reading_of(protocol)
        images, scores = (
            outcomes.images_of(outcomes.prediction_starts).take(ranked),
            outcomes.scores.take(ranked),
        )
        counted = outcomes.counted_objects()
        labels, object_images = (
            outcomes.object_labels[counted],
            outcomes.images_of(outcomes.object_starts)[counted],
        )
        objects = (
            starts_of(np.bincount(labels, minlength=len(result.classes))),
            object_images[labels.argsort()],
        )
        mixture = INTERPOLATIONS[protocol.interpolation].reduce(np.eye(len(reading.grid) or 1))[
            None
        ]
        by_threshold = []
        for threshold in range(len(protocol.iou)):
            verdicts = outcomes.verdicts(threshold, 0, counted_level(protocol)).take(ranked)
            kept = np.flatnonzero(verdicts != NOT_COUNTED)
            hits = (verdicts.take(kept) == TRUE_POSITIVE).view(np.uint8)
            judged = Judged(
                kept.searchsorted(starts).astype(INDEX),
                images.take(kept),
                hits,
                scores.take(kept),
                *objects,
            )
            ap = self._read(judged, reading, mixture, result.threads)[..., 0]
            by_threshold.append(ratio(np.nansum(ap, axis=1), np.isfinite(ap).sum(axis=1)))
        named = {
            f"AP{suffix}": by_threshold[at] for suffix, at in named_thresholds(protocol).items()
        }
        return {"AP": np.mean(by_threshold, axis=0), **named}

    def precision_at(self, curve: Curve, recalls: Sequence[float]) -> Floats:
        """(recalls, replicates), NaN where out of reach."""
        # With its false positives first, no part of a tie is better than the whole of it.
        ties = np.repeat(np.arange(len(curve.ends)), np.diff(curve.ends, prepend=-1))
        order = (2 * ties + curve.hits).argsort(kind="stable")
        images, object_images = _images_of(curve)
        bounds = indices([0, len(images)]), indices([0, len(object_images)])
        judged = Judged(
            bounds[0],
            images[order],
            curve.hits[order].view(np.uint8),
            None,
            bounds[1],
            object_images,
        )
        reading = Reading("step", np.array(recalls, np.float64))
        values = self._read(judged, reading, np.eye(len(recalls)), curve.result.threads)[:, 0].T
        return np.where(values > 0, values, np.nan)

    def interval(self, values: Floats) -> dict[str, float]:
        """NaN if the figure is undefined in more replicates than a tail holds."""
        defined = values[np.isfinite(values)]
        if len(defined) < (1 - self.tail) * len(values):
            return {"low": np.nan, "high": np.nan}
        low, high = np.quantile(defined, [self.tail, 1 - self.tail]).tolist()
        return {"low": low, "high": high}

    def table(self, figures: dict[str, Any], replicates: dict[str, Floats], rules: str) -> Table:
        rows = [
            {"figure": n, "value": figures[n], **self.interval(v)} for n, v in replicates.items()
        ]
        return Table.from_rows(rows, title=f"{self.title}; {rules}")


def _images_of(curve: Curve) -> tuple[Indices, Indices]:
    """The image of each of a curve's predictions and objects."""
    outcomes = curve.result.outcomes
    counted = outcomes.counted_objects(curve.lane[1])
    if curve.label is not None:
        counted &= outcomes.object_labels == curve.label
    images = outcomes.images_of(outcomes.prediction_starts).take(curve.ranked)
    return images, outcomes.images_of(outcomes.object_starts)[counted]


def ap_intervals(result: Result, replicates: int, level: float, seed: int) -> Table:
    resampling = Resampling(len(result.images), replicates, level, seed)
    return resampling.table(result.metrics, resampling.ap(result), str(result.protocol))


def point_intervals(
    curve: Curve, threshold: float, replicates: int, level: float, seed: int
) -> Table:
    point = curve.at_threshold(threshold)
    resampling = Resampling(point.images, replicates, level, seed)
    images, object_images = _images_of(curve)
    kept, hits = images[: point.tp + point.fp], curve.hits[: point.tp + point.fp]
    tp, fp, objects = (
        np.einsum("ri,i->r", resampling.counts, np.bincount(own, minlength=point.images))
        for own in (kept[hits], kept[~hits], object_images)
    )
    figures = {
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, objects),
        "f1": ratio(2 * tp, tp + fp + objects),
        "false_alarms": fp / point.images,
    }
    return resampling.table(
        point.to_dict(), figures, f"threshold {point.threshold_text}, {curve.rules}"
    )
