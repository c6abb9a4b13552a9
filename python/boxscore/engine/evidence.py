"""The shapes behind some outcomes, which only diagnosis needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Coded, Groups, Objects, Rows, Scene
from boxscore.predictions import Predictions
from boxscore.shapes import Shapes, join_shapes


class Kept(NamedTuple):
    """Copies of what a geometry compares, in the order of the outcomes."""

    predictions: Shapes
    objects: Shapes
    roles: Array


class Evidence(NamedTuple):
    """`rows` and `object_rows` say where each of the outcomes lies among the shapes."""

    predictions: Shapes
    objects: Shapes
    rows: Indices
    object_rows: Indices
    roles: Array  # of the objects, as they lie among the shapes

    @classmethod
    def of(
        cls, scene: Scene, outcomes: Outcomes, given: Predictions | None = None, threads: int = 1
    ) -> "Evidence":
        """`given` are the predictions, if their owner has had time to change them."""
        if given is not None:
            given.require_unchanged(threads)
        return cls(scene.rows.shapes, scene.objects.shapes, outcomes.rows, outcomes.object_rows, scene.objects.roles)

    @classmethod
    def joined(cls, parts: Sequence["Kept"]) -> "Evidence":
        found, wanted, roles = zip(*parts, strict=True)
        predictions, objects = join_shapes(found), join_shapes(wanted)
        rows, object_rows = (np.arange(len(side.boxes), dtype=INDEX) for side in (predictions, objects))
        return cls(predictions, objects, rows, object_rows, np.concatenate(roles))

    def take(self, predictions: Indices, objects: Indices) -> "Evidence":
        return self._replace(rows=self.rows[predictions], object_rows=self.object_rows[objects])

    def kept(self, geometry: str) -> "Kept":
        def needed(shapes: Shapes, areas: Any) -> Shapes:
            masks, extents = (shapes.masks, shapes.extents) if geometry == "mask" else (None, None)
            points = shapes.keypoints if geometry == "keypoints" else None
            return Shapes(*shapes[:2], areas, masks, points, extents)

        found, wanted = needed(self.predictions, None), needed(self.objects, self.objects.areas)
        return Kept(found.take(self.rows), wanted.take(self.object_rows), self.roles.take(self.object_rows))

    def as_one_class(self, outcomes: Outcomes, predictions: Array, objects: Array) -> tuple[Rows, Objects]:
        """Some of the outcomes, for the engine to compare across classes. It keeps their order."""

        def side(shapes: Shapes, starts: Indices, rows: Indices, places: Array) -> tuple[Groups, Coded]:
            starts = places.searchsorted(starts).astype(INDEX)
            labels = Coded.plain(np.zeros(len(shapes.boxes), INDEX), 1)
            return Groups(starts[:-1], starts[1:], rows.take(places)), labels

        found = side(self.predictions, outcomes.prediction_starts, self.rows, predictions)
        wanted = side(self.objects, outcomes.object_starts, self.object_rows, objects)
        tied = np.broadcast_to(0.0, len(self.predictions.boxes))
        roles = np.zeros(len(self.objects.boxes), np.uint8)
        return Rows(*found, tied, self.predictions), Objects(*wanted, 1, self.objects, roles)
