"""TIDE (Bolya et al., 2020): six kinds of error, and the AP that fixing each alone would gain."""

from typing import Any

import numpy as np

from boxscore.analysis.blame import CLASSIFICATION, KINDS, LOCALIZATION, MISSED, Blame
from boxscore.arrays import INDEX, Array, Floats
from boxscore.engine.accumulation import accumulate
from boxscore.engine.figures import counted_level, reading_of
from boxscore.engine.layout import Layout
from boxscore.engine.outcomes import FALSE_POSITIVE, TRUE_POSITIVE, Outcomes
from boxscore.interpolation import INTERPOLATIONS
from boxscore.result import Result
from boxscore.table import Table, Tabular, texts

# Each fix is a lane, as a size range is, so that one accumulation gives them all.
NO_FALSE_POSITIVES, NO_MISSES, UNFIXED, FIXES = range(len(KINDS), len(KINDS) + 4)
ALL_FIXES = (1 << FIXES) - 1
MEANINGS = (
    "on an object of another class",
    "the right class, poorly placed",
    "another class, poorly placed",
    "on an object that is found already",
    "on nothing",
    "an object that nothing came near",
)


class Errors(Tabular):
    """`counts` and `cost` (in AP) are by kind; `per_class` has the counts for each class."""

    def __init__(self, result: Result, iou: float | None, background_iou: float) -> None:
        outcomes, threshold = result.outcomes, result.threshold_number(iou)
        verdicts = outcomes.verdicts(threshold, 0, counted_level(result.protocol))
        hits, wrong = (
            np.flatnonzero(verdicts == verdict) for verdict in (TRUE_POSITIVE, FALSE_POSITIVE)
        )
        blame = Blame.of(result, wrong, threshold, background_iou)
        unfound = outcomes.counted_objects()
        unfound[outcomes.hit_objects(threshold).take(hits)] = False

        # Of the near misses on an object that was not found, the best would become its hit.
        near = np.flatnonzero(blame.kinds <= LOCALIZATION)
        near = near[unfound[blame.objects[near]]]
        near = near[np.unique(blame.objects[near], return_index=True)[1]]
        missed = unfound.copy()
        missed[blame.objects[near]] = False

        classes = len(result.classes)
        keys = outcomes.labels.take(wrong) * INDEX.type(len(KINDS)) + blame.kinds
        counts = np.bincount(keys, minlength=classes * len(KINDS)).reshape(classes, len(KINDS))
        counts[:, MISSED] = np.bincount(outcomes.object_labels[missed], minlength=classes)
        objects = np.repeat(result.figures.totals.objects[:, :1], FIXES, axis=1)
        objects[:, MISSED] -= counts[:, MISSED]
        objects[:, NO_MISSES] -= np.bincount(outcomes.object_labels[unfound], minlength=classes)
        ap = _ap_of_fixes(result, _with_fixes(outcomes, hits, wrong, blame, near), objects)

        self.ap, gains = float(ap[UNFIXED]), np.maximum(ap - ap[UNFIXED], 0).tolist()
        self.counts: dict[str, int] = dict(zip(KINDS, counts.sum(axis=0).tolist(), strict=True))
        self.cost: dict[str, float] = dict(zip(KINDS, gains, strict=False))
        self.false_positive_cost, self.miss_cost = gains[NO_FALSE_POSITIVES], gains[NO_MISSES]
        self.rules = (
            f"{result.iou_text(threshold)}, {INTERPOLATIONS[result.protocol.interpolation].title}"
        )
        self.table = Table(
            {
                "error": KINDS,
                "count": self.counts.values(),
                "AP cost": self.cost.values(),
                "meaning": MEANINGS,
            }
        )
        self.per_class = Table(
            {"name": texts(result.classes.names), **dict(zip(KINDS, counts.T, strict=True))}
        )

    def describe(self) -> list[str]:
        return [
            f"AP {self.ap:.3f} ({self.rules}). All false positives cost "
            f"{self.false_positive_cost:.3f}"
            f" of it, and all unfound objects {self.miss_cost:.3f}."
        ]

    def plot(self, ax: Any = None) -> Any:
        from boxscore.report.diagnosis_plots import plot_errors

        return plot_errors(self, ax)


def _with_fixes(
    outcomes: Outcomes, hits: Array, wrong: Array, blame: Blame, near: Array
) -> Outcomes:
    """A false positive's cell is its kind, which the lane that fixes that kind does not count."""
    layout = Layout(1, [(fix, fix) for fix in range(FIXES)], [])
    layout.in_range[:] = 0
    layout.in_range[:MISSED] = 1 - np.eye(MISSED, FIXES, dtype=np.uint8)
    layout.in_range[:, NO_FALSE_POSITIVES] = 0
    # A prediction of the wrong class is fixed by a copy of it in the right one.
    renamed, moved = (near[blame.kinds[near] == kind] for kind in (CLASSIFICATION, LOCALIZATION))
    count, total = len(outcomes.scores), len(outcomes.scores) + len(renamed)
    kinds, lanes = np.full(total, layout.cell_count - 1, np.uint16), np.zeros(total, np.uint16)
    kinds[wrong] = blame.kinds
    lanes[hits], lanes[wrong[moved]], lanes[count:] = (
        ALL_FIXES,
        1 << LOCALIZATION,
        1 << CLASSIFICATION,
    )
    matched, added_slot = np.flatnonzero(lanes != 0), INDEX.type(outcomes.image_count)
    return Outcomes.of_predictions(
        layout,
        prediction_starts=np.append(outcomes.prediction_starts, INDEX.type(total)),
        slots=None if outcomes.slots is None else np.append(outcomes.slots, added_slot),
        scores=np.append(outcomes.scores, outcomes.scores[wrong[renamed]]),
        labels=np.append(outcomes.labels, outcomes.object_labels[blame.objects[renamed]]),
        kinds=kinds,
        match_predictions=matched.astype(INDEX),
        match_hits=lanes[matched].astype(np.uint64),
        match_excused=np.zeros(len(matched), np.uint64),
    )


def _ap_of_fixes(result: Result, fixed: Outcomes, objects: Array) -> Floats:
    """A class that a fix leaves without objects stays at 0."""
    selections, protocol = [(fix, 0) for fix in range(FIXES)], result.protocol
    totals = accumulate(fixed, objects, selections, reading_of(protocol), False, result.threads)
    values = totals.precision[0][:, objects[:, UNFIXED] > 0].clip(0)
    if not values.size:
        return np.full(FIXES, np.nan)
    ap: Floats = INTERPOLATIONS[protocol.interpolation].reduce(values.T).mean(axis=1)
    return ap
