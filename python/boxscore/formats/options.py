"""What a reader is told besides where the data is."""

from typing import Any, NamedTuple

from boxscore.annotations import Annotations
from boxscore.arrays import Floats
from boxscore.catalog import Classes, Images
from boxscore.errors import InputError
from boxscore.predictions import Predictions
from boxscore.truth import Truth


class ReadOptions(NamedTuple):
    scored: bool  # predictions, rather than ground truth
    threads: int
    format: str | None = None
    likely_format: str | None = None  # if the content leaves it open
    box_format: str | None = None
    likely_box_format: str | None = None  # for a format that does not say
    normalized: bool | None = None
    columns: Any = None
    split: Any = None
    geometry: str | None = None  # the one whose shapes are needed; None for all
    stated_areas: bool = False  # predictions keep theirs, as after `loadRes`

    def option(self, name: str) -> str:
        """How to name an option of this side in a message."""
        name = name if self.scored else f"truth_{name}"
        return f"{name}= (--{name.replace('_', '-')})"

    def box_format_of(self, boxes: Floats) -> str:
        """For four numbers of no stated meaning: corners, unless they cannot be."""
        if given := self.box_format or self.likely_box_format:
            return given
        inverted = (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1])
        if inverted.sum() > len(boxes) / 100:
            raise InputError(
                f"{inverted.sum():,} of {len(boxes):,} boxes cannot be corners, such as "
                f"{boxes[inverted.argmax()].tolist()}; say what they are with "
                f"{self.option('box_format')}: xywh, cxcywh or xyxy"
            )
        return "xyxy"

    def is_normalized(self, boxes: Floats) -> bool:
        if self.normalized is not None:
            return self.normalized
        return len(boxes) > 0 and boxes[:1000].max() < 2 and 0 < boxes.max() < 2

    def build(
        self,
        format: str,
        images: Images | None = None,
        classes: Classes | None = None,
        typed_ids: bool = False,
        borrows_boxes: bool = False,
        **columns: Any,
    ) -> Annotations:
        kind = Predictions if self.scored else Truth
        if not self.scored:
            columns["copy"] = borrows_boxes
        built: Annotations = kind(images=images, classes=classes, threads=self.threads, **columns)
        built.format, built.typed_ids = format, typed_ids
        return built
