"""The shapes behind some outcomes, which only diagnosis needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, Array, Indices
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Coded, Groups, Objects, Rows, Scene
from boxscore.predictions import Predictions
from boxscore.shapes import Shapes, join_shapes


class Evidence(NamedTuple):
    """`rows` and `object_rows` are the outcomes' places among the shapes; None if in order."""

    predictions: Shapes
    objects: Shapes
    rows: Indices | None
    object_rows: Indices | None
    roles: Array  # of the objects, as they lie among the shapes

    @classmethod
    def of(
        cls, scene: Scene, outcomes: Outcomes, given: Predictions | None = None, threads: int = 1
    ) -> "Evidence":
        """`given` are the predictions, if their owner has had time to change them."""
        if given is not None:
            given.require_unchanged(threads)
        return cls(
            scene.rows.shapes,
            scene.objects.shapes,
            outcomes.rows,
            outcomes.object_rows,
            scene.objects.roles,
        )

    @classmethod
    def in_order(cls, predictions: Shapes, objects: Shapes, roles: Array) -> "Evidence":
        return cls(predictions, objects, None, None, roles)

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        found, wanted, _, _, roles = zip(*(part.compact() for part in parts), strict=True)
        return cls.in_order(join_shapes(found), join_shapes(wanted), np.concatenate(roles))

    def prediction_rows(self, places: Array) -> Indices:
        return places.astype(INDEX) if self.rows is None else self.rows.take(places)

    def rows_of_objects(self, places: Array) -> Indices:
        return places.astype(INDEX) if self.object_rows is None else self.object_rows.take(places)

    def take(self, predictions: Indices, objects: Indices) -> "Evidence":
        return self._replace(
            rows=self.prediction_rows(predictions), object_rows=self.rows_of_objects(objects)
        )

    def only(self, geometry: str) -> "Evidence":
        """Without the shapes that a geometry does not compare."""

        def needed(shapes: Shapes, areas: Any) -> Shapes:
            masks, extents = (shapes.masks, shapes.extents) if geometry == "mask" else (None, None)
            points = shapes.keypoints if geometry == "keypoints" else None
            return Shapes(*shapes[:2], areas, masks, points, extents)

        return self._replace(
            predictions=needed(self.predictions, None),
            objects=needed(self.objects, self.objects.areas),
        )

    def compact(self) -> "Evidence":
        """With copies of the shapes, in the order of the outcomes."""
        if self.rows is None or self.object_rows is None:
            return self
        found, wanted = self.predictions.take(self.rows), self.objects.take(self.object_rows)
        return Evidence.in_order(found, wanted, self.roles.take(self.object_rows))

    def as_one_class(
        self, outcomes: Outcomes, predictions: Array, objects: Array
    ) -> tuple[Rows, Objects]:
        """Some of the outcomes, for the engine to compare across classes. It keeps their order."""

        def side(
            shapes: Shapes, starts: Indices, rows: Indices, places: Array
        ) -> tuple[Groups, Coded]:
            starts = places.searchsorted(starts).astype(INDEX)
            labels = Coded.plain(np.zeros(len(shapes.boxes), INDEX), 1)
            return Groups(starts[:-1], starts[1:], rows), labels

        found = side(
            self.predictions,
            outcomes.prediction_starts,
            self.prediction_rows(predictions),
            predictions,
        )
        wanted = side(self.objects, outcomes.object_starts, self.rows_of_objects(objects), objects)
        tied = np.broadcast_to(0.0, len(self.predictions.boxes))
        roles = np.zeros(len(self.objects.boxes), np.uint8)
        return Rows(*found, tied, self.predictions), Objects(*wanted, 1, self.objects, roles)
