"""Ground truth, as columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.annotations import Annotations
from boxscore.arrays import Array, to_column
from boxscore.catalog import Classes, Images, as_classes, as_images
from boxscore.errors import located
from boxscore.keys import Keys, as_keys, join_keys
from boxscore.threads import thread_count

# Mirrors Flag in cpp/io/tables.hpp.
FLAGS = {"crowd": 1, "ignore": 2, "difficult": 4, "group_of": 8, "no_keypoints": 16}
STATES_KEYPOINTS = 32  # the record has num_keypoints
NO_ID = np.iinfo(np.int64).min
ABSENT, PRESENT, INCOMPLETE = range(3)


class ImageLabels(NamedTuple):
    """Classes that an image was checked for, as LVIS and Open Images record them."""

    image_keys: Keys
    class_keys: Keys
    states: Array  # ABSENT, PRESENT or INCOMPLETE


class Truth(Annotations):
    """The objects of a data set, one a row.

    `images` lists every image, with or without objects: ids, or a mapping of ids to (width,
    height). `classes` is a list of names, or a mapping of ids to names. `verified` maps an image
    to the classes that it was checked for, and `incomplete` to those not labelled exhaustively.
    """

    COLUMNS = ("flags", "ids")

    images: Images
    classes: Classes
    flags: Array
    ids: Array | None = None  # of the annotations
    image_labels: ImageLabels | None = None

    def __init__(
        self,
        *,
        image_ids: Any,
        labels: Any,
        boxes: Any = None,
        box_format: str = "xyxy",
        normalized: bool = False,
        masks: Any = None,
        keypoints: Any = None,
        areas: Any = None,
        crowd: Any = None,
        ignore: Any = None,
        difficult: Any = None,
        group_of: Any = None,
        images: Any = None,
        classes: Any = None,
        verified: Mapping[Any, Any] | None = None,
        incomplete: Mapping[Any, Any] | None = None,
        copy: bool = True,
        source: str = "truth",
        threads: int | None = None,
    ) -> None:
        threads = thread_count(threads)
        self.source, self.normalized = source, normalized
        with located(source):
            shapes = (boxes, box_format, areas, masks, keypoints)
            self._set_columns(image_ids, labels, shapes, threads)
            self.shapes = self.shapes._replace(boxes=self.boxes.copy() if copy else self.boxes)
            self._check_numbers(None, threads)
            self.flags = np.zeros(len(self), np.uint8)
            given = {"crowd": crowd, "ignore": ignore, "difficult": difficult, "group_of": group_of}
            for name, values in given.items():
                if values is not None:
                    self.flags[to_column(values, name, len(self)) != 0] |= FLAGS[name]
            if verified or incomplete:
                self.image_labels = _image_labels({PRESENT: verified, INCOMPLETE: incomplete})
            self.set_catalog(
                None if images is None else as_images(images),
                None if classes is None else as_classes(classes),
            )

    @classmethod
    def concatenate(cls, parts: Sequence["Truth"]) -> "Truth":
        whole = super().concatenate(parts)
        noted = [part.image_labels for part in parts if part.image_labels]
        if len(parts) == 1 or not noted:
            return whole
        images, classes, states = zip(*noted, strict=True)
        labels = ImageLabels(join_keys(images), join_keys(classes), np.concatenate(states))
        return whole.replaced(image_labels=labels)

    def set_catalog(self, images: Images | None, classes: Classes | None) -> None:
        """What is not listed is taken from the rows."""
        rows: list[Any] = [self, self.image_labels] if self.image_labels else [self]
        if images is None:
            images = Images([key for part in rows for key in part.image_keys.values], listed=False)
        if classes is None:
            ids = [key for part in rows for key in part.class_keys.values]
            classes = Classes(ids, listed=False)
        self.images, self.classes = images, classes


def _image_labels(by_state: Mapping[int, Mapping[Any, Any] | None]) -> ImageLabels:
    rows = [
        (image, label, state)
        for state, by_image in by_state.items()
        for image, labels in (by_image or {}).items()
        for label in labels
    ]
    images, labels, states = ([row[i] for row in rows] for i in range(3))
    return ImageLabels(as_keys(images, "verified"), as_keys(labels, "verified"), np.array(states))
