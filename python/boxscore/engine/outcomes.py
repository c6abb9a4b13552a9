"""What matching leaves behind. Every figure and every analysis is read from this."""

from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, NONE, Array, Floats, Indices, spans, starts_of
from boxscore.engine.layout import Layout

FALSE_POSITIVE, TRUE_POSITIVE, NOT_COUNTED = range(3)


class Outcomes(NamedTuple):
    """Predictions lie image by image and by falling score; objects by image and then class.

    A match is a prediction and an object, with a bit for each lane in which the pair is a hit and
    one for each in which the prediction is excused. Matches lie in the order of their predictions.
    """

    layout: Layout
    prediction_starts: Indices  # for each image, and the total
    object_starts: Indices
    inverted: Indices  # for each image, the predicted boxes with a negative side
    scores: Floats
    labels: Indices
    kinds: Array
    object_labels: Indices
    object_cells: Array
    match_predictions: Indices
    match_objects: Indices
    match_hits: Array
    match_excused: Array
    rows: Indices = np.zeros(0, INDEX)  # of the input; empty if it was not kept
    object_rows: Indices = np.zeros(0, INDEX)
    slots: Indices | None = None  # where each image lies, if not in the order of their ids

    @classmethod
    def of_predictions(cls, layout: Layout, **columns: Any) -> "Outcomes":
        """With no more than accumulation reads."""
        unused: dict[str, Any] = dict.fromkeys(cls._fields[1:-1], np.zeros(0, INDEX))
        return cls(layout, **unused | columns)

    @property
    def image_count(self) -> int:
        return len(self.prediction_starts) - 1

    def stretches(self) -> Array:
        """The predictions in the order that breaks ties."""
        if self.slots is None:
            return np.array([[0, len(self.scores)]], np.uint64)
        starts = self.prediction_starts.astype(np.uint64)
        return np.stack([starts[:-1][self.slots], starts[1:][self.slots]], axis=1)

    def by_image(self, values: Array) -> Array:
        """Brings a value for each stored image into the order of the ids."""
        return values if self.slots is None else values[self.slots]

    def images_of(self, starts: Indices) -> Indices:
        """The image of each prediction or object, as its position in the order of the ids."""
        images = np.arange(self.image_count, dtype=INDEX)
        if self.slots is not None:
            images[self.slots] = images.copy()
        return np.repeat(images, np.diff(starts))

    def counted_objects(self, size_range: int = 0) -> Array:
        counted: Array = self.layout.in_range[:, size_range].take(self.object_cells) != 0
        return counted

    def object_counts(self, class_count: int) -> Array:
        """(classes, size ranges)"""
        cells = self.layout.cell_count
        keys = self.object_labels.astype(np.intp) * cells + self.object_cells
        by_cell = np.bincount(keys, minlength=class_count * cells).reshape(class_count, cells)
        counts: Array = by_cell @ self.layout.in_range.astype(np.int64)
        return counts

    def verdicts(self, threshold: int, size_range: int = 0, level: int | None = None) -> Array:
        """What became of each prediction. Those above `level` are not counted."""
        layout = self.layout
        top = layout.level_count if level is None else level
        by_kind = np.where(layout.counted_kinds(size_range, top), FALSE_POSITIVE, NOT_COUNTED)
        verdicts = by_kind.astype(np.uint8).take(self.kinds)
        for masks, verdict in ((self.match_excused, NOT_COUNTED), (self.match_hits, TRUE_POSITIVE)):
            matched = self.match_predictions[layout.lane_of(masks, threshold, size_range)]
            verdicts[matched[self.kinds[matched] // layout.cell_count <= top]] = verdict
        return verdicts

    def hit_objects(self, threshold: int, size_range: int = 0) -> Indices:
        """The object that each prediction hit, or NONE."""
        hits = self.layout.lane_of(self.match_hits, threshold, size_range)
        objects = np.full(len(self.scores), NONE, INDEX)
        objects[self.match_predictions[hits]] = self.match_objects[hits]
        return objects

    def ranking(self, class_count: int, threads: int) -> tuple[Indices, Indices]:
        """Each class's predictions by falling score, and where each class starts.

        A count of 1 pools the classes.
        """
        return _core.rank(self, self.stretches(), class_count, threads)

    def places(self, images: Array) -> tuple[Indices, Indices]:
        """The predictions and the objects of some stored images."""
        predictions, objects = self.prediction_starts, self.object_starts
        return (
            spans(predictions[images], predictions[images + 1]),
            spans(objects[images], objects[images + 1]),
        )

    def take(self, images: Array) -> "Outcomes":
        """Some stored images, in this order."""
        predictions, objects = self.places(images)
        old = self.prediction_starts[images], self.prediction_starts[images + 1]
        first, last = (np.searchsorted(self.match_predictions, bound) for bound in old)
        matches = spans(first, last)
        prediction_starts = starts_of(old[1] - old[0])
        object_starts = starts_of(self.object_starts[images + 1] - self.object_starts[images])

        def moved(column: Indices, before: Indices, after: Indices) -> Any:
            return column[matches] + np.repeat(after[:-1] - before[images], last - first)

        def masks(column: Array) -> Array:
            return column.reshape(-1, self.layout.words)[matches].reshape(-1)

        return Outcomes(
            self.layout,
            prediction_starts,
            object_starts,
            self.inverted[images],
            self.scores[predictions],
            self.labels[predictions],
            self.kinds[predictions],
            self.object_labels[objects],
            self.object_cells[objects],
            moved(self.match_predictions, self.prediction_starts, prediction_starts),
            moved(self.match_objects, self.object_starts, object_starts),
            masks(self.match_hits),
            masks(self.match_excused),
            self.rows[predictions] if len(self.rows) else self.rows,
            self.object_rows[objects] if len(self.object_rows) else self.object_rows,
        )
