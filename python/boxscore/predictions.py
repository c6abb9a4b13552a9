"""A detector's output, as columns."""

from typing import Any

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import Floats, to_column, to_floats
from boxscore.catalog import as_classes, as_images
from boxscore.errors import InputError, located
from boxscore.keys import Keys
from boxscore.shapes import Shapes
from boxscore.threads import thread_count


class Predictions(Annotations):
    """One prediction a row. float32 and float64 boxes and scores are read in place.

    `image_ids` may be a single id. `normalized` boxes are shares of the image's width and height.
    `classes` (names, or a mapping of labels to names) pairs the classes with the truth's by name.
    """

    COLUMNS = ("scores",)

    scores: Floats
    numbering_is_given = False  # the caller has said how the classes are numbered

    def __init__(
        self,
        *,
        image_ids: Any,
        labels: Any,
        scores: Any,
        boxes: Any = None,
        box_format: str = "xyxy",
        normalized: bool = False,
        masks: Any = None,
        keypoints: Any = None,
        images: Any = None,
        classes: Any = None,
        source: str = "predictions",
        threads: int | None = None,
    ) -> None:
        threads = thread_count(threads)
        self.source, self.normalized = source, normalized
        with located(source):
            shapes = (boxes, box_format, None, masks, keypoints)
            self._set_columns(image_ids, labels, shapes, threads)
            self.scores = to_column(scores, "scores", len(self))
            self.fingerprint = self._check_numbers(self.scores, threads)
            self.images = None if images is None else as_images(images)
            self.classes = None if classes is None else as_classes(classes)

    @classmethod
    def from_array(
        cls,
        rows: Any,
        *,
        box_format: str = "xywh",
        copy: bool = False,
        source: str = "predictions",
        threads: int | None = None,
    ) -> "Predictions":
        """From pycocotools' N x 7 layout: image, four box numbers, score, class."""
        with located(source):
            table = to_floats(rows, "rows")
            if table.size == 0:
                table = table.reshape(0, 7)
            if table.ndim != 2 or table.shape[1] != 7:
                raise InputError(
                    f"expected shape (N, 7): image, x, y, w, h, score, class; got {table.shape}"
                )
            images, boxes, scores, labels = table[:, 0], table[:, 1:5], table[:, 5], table[:, 6]
            checked = _core.check_arrays(
                len(table), images, labels, boxes, scores, copy, thread_count(threads)
            )
        if copy:
            boxes, scores = checked["boxes"].reshape(-1, 4), checked["scores"]
        return cls.assemble(
            source=source,
            image_keys=Keys(*checked["images"]),
            class_keys=Keys(*checked["classes"]),
            shapes=Shapes(boxes, box_format),
            scores=scores,
            fingerprint=checked["fingerprint"],
        )

    @classmethod
    def from_yolo(cls, output: Any, *, image_ids: Any, **options: Any) -> "Predictions":
        """From YOLOv3 or v5 rows: (images, boxes, 5 + classes), with objectness after cxcywh.

        The options are those of `from_scores`.
        """
        from boxscore import decoding

        boxes, class_scores, objectness = decoding.split_rows(output)
        options = {"box_format": "cxcywh", "objectness": objectness, **options}
        return cls.from_scores(boxes, class_scores, image_ids=image_ids, **options)

    @classmethod
    def from_yolov8(cls, output: Any, *, image_ids: Any, **options: Any) -> "Predictions":
        """From YOLOv8 tensors: (images, 4 + classes, boxes), with cxcywh first.

        The options are those of `from_scores`.
        """
        from boxscore import decoding

        boxes, class_scores = decoding.split_channels(output)
        options = {"box_format": "cxcywh", **options}
        return cls.from_scores(boxes, class_scores, image_ids=image_ids, **options)

    @classmethod
    def from_scores(
        cls,
        boxes: Any,
        scores: Any,
        *,
        image_ids: Any,
        box_format: str = "xyxy",
        objectness: Any = None,
        background: int | None = None,
        multi_label: bool = False,
        min_score: float = 0.001,
        class_ids: Any = None,
        input_size: Any = None,
        image_sizes: Any = None,
        letterbox: bool | str = False,
        clip: bool = False,
    ) -> "Predictions":
        """From a score for each box and class, as Faster R-CNN, FPN and DETR heads give.

        `scores` is (images, boxes, classes), with an id for each image, or (boxes, classes), with
        one id or an id for each box. `boxes` has 4 numbers for each box, or for each box and
        class. The `background` column is left out. A label is the column's number, or its entry
        in `class_ids`. Each box gives its best class or, with `multi_label`, every class, if the
        score is above `min_score`.

        Boxes are moved from the network's `input_size` back to `image_sizes`, both (width, height).
        `letterbox` is True for padding on both sides, "top-left" for padding at the far sides,
        and False for a plain resize. `clip` then cuts them to the image.
        """
        from boxscore import decoding

        head = decoding.Head.of(boxes, scores, objectness, image_ids)
        chosen = head.choose(background, multi_label, min_score)
        resize = decoding.Resize(input_size, image_sizes, letterbox, clip)
        return cls(
            image_ids=Keys(head.image_keys.codes[chosen.slots], head.image_keys.values),
            labels=decoding.labels_of(chosen.columns, class_ids, head.scores.shape[2]),
            scores=chosen.scores,
            boxes=resize.undo(chosen, box_format, len(head.scores)),
        )

    def require_unchanged(self, threads: int) -> None:
        """Refuses to go on if the caller has rewritten the arrays since they were checked."""
        if self.fingerprint not in (None, self._check_numbers(self.scores, threads)):
            raise InputError(
                f"{self.source}: the boxes or scores were changed after they were evaluated; "
                "evaluate them again, or evaluate a copy"
            )
