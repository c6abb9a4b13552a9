"""The shapes behind some outcomes, which only diagnosis needs."""

from typing import NamedTuple

from boxscore.arrays import Array, Indices
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Scene
from boxscore.predictions import Predictions
from boxscore.shapes import Shapes


class Evidence(NamedTuple):
    """In the order of the outcomes."""

    predictions: Shapes
    objects: Shapes
    roles: Array

    @classmethod
    def of(cls, scene: Scene, outcomes: Outcomes, given: Predictions | None = None) -> "Evidence":
        """`given` are the predictions, if their owner has had time to change them."""
        if given is not None:
            given.require_unchanged(threads=1)
        whole = cls(scene.rows.shapes, scene.objects.shapes, scene.objects.roles)
        return whole.take(outcomes.rows, outcomes.object_rows)

    def take(self, predictions: Indices, objects: Indices) -> "Evidence":
        return Evidence(
            self.predictions.take(predictions), self.objects.take(objects), self.roles[objects]
        )
