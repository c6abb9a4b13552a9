"""Faults in predictions that show in their outcomes."""

from collections.abc import Iterator, Sequence

import numpy as np

from boxscore.engine.outcomes import Outcomes
from boxscore.errors import counted
from boxscore.keys import Key

HIGH_FLOOR = 0.2  # validation scripts keep scores from 0.05 or less, and demos from 0.25
FEWEST_TO_SHOW_A_FLOOR = 20


def check_outcomes(outcomes: Outcomes, image_ids: Sequence[Key], source: str) -> Iterator[str]:
    inverted = outcomes.by_image(outcomes.inverted)
    if inverted.any():
        yield (
            f"{source}: {counted(int(inverted.sum()), 'box', 'boxes')} with a negative width or "
            f"height (first: in image {image_ids[inverted.nonzero()[0][0]]!r}) will count as false "
            "positives. Check that box_format= says whether they are corners or sizes."
        )
    starts, count = outcomes.prediction_starts, len(outcomes.scores)
    filled = starts[1:] > starts[:-1]
    if count < 2:
        return
    highest = outcomes.scores[starts[:-1][filled]].max()
    lowest = outcomes.scores[starts[1:][filled] - 1].min()
    if lowest == highest and _order_matters(outcomes):
        yield (
            f"{source}: all {count:,} scores are tied at {lowest:g}, so AP depends on the order "
            "of the rows. Export the detector's confidence as the score."
        )
    is_cut = HIGH_FLOOR <= lowest < highest <= 1 and count >= FEWEST_TO_SHOW_A_FLOOR
    if is_cut and (missed := _missed(outcomes)):
        yield (
            f"{source}: the lowest of {count:,} scores is {lowest:.3g} and "
            f"{counted(missed, 'object')} were not found. Scores cut at so high a floor lower "
            "AP and recall. Export with a score threshold near 0.001."
        )


def _hits(outcomes: Outcomes, threshold: int) -> int:
    return int(np.count_nonzero(outcomes.layout.lane_of(outcomes.match_hits, threshold, 0)))


def _missed(outcomes: Outcomes) -> int:
    return int(np.count_nonzero(outcomes.counted_objects())) - _hits(outcomes, 0)


def _order_matters(outcomes: Outcomes) -> bool:
    few = len(outcomes.scores) < 10
    return not few or (0 < _hits(outcomes, 0) < len(outcomes.scores))


def check_cap(
    outcomes: Outcomes, level: int, dropped: int, cap: int, source: str, option: str
) -> Iterator[str]:
    """A cap that drops a few hopeless predictions is doing what the protocol means it to."""
    if not dropped:
        return
    hits = outcomes.match_predictions[outcomes.layout.lane_of(outcomes.match_hits, 0, 0)]
    lost = int(np.count_nonzero(outcomes.kinds[hits] // outcomes.layout.cell_count > level))
    if lost > len(hits) / 1000 or dropped > len(outcomes.scores) / 20:
        yield (
            f"{source}: the cap of {cap:,} drops {counted(dropped, 'prediction')}, {lost:,} of "
            f"which would have found an object. Raise {option} to count them."
        )
