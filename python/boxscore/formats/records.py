"""From columns back to COCO's dicts."""

from typing import Any

import numpy as np

from boxscore.annotations import Annotations
from boxscore.masks import to_segmentations
from boxscore.predictions import Predictions

Record = dict[str, Any]


def records_of(rows: Annotations) -> list[Record]:
    images, labels = (
        np.array(keys.values, object)[keys.codes].tolist()
        for keys in (rows.image_keys, rows.class_keys)
    )
    shapes = rows.shapes
    name, values = (
        ("score", rows.scores) if isinstance(rows, Predictions) else ("area", shapes.areas)
    )
    columns = zip(
        images, labels, shapes.in_format("xywh").tolist(), np.asarray(values).tolist(), strict=True
    )
    records = [{"image_id": i, "category_id": c, "bbox": b, name: v} for i, c, b, v in columns]
    if rows.boxless:
        for row in np.flatnonzero(np.isnan(shapes.boxes[:, 0])).tolist():
            del records[row]["bbox"]
    if shapes.masks is not None:
        for record, segmentation in zip(records, to_segmentations(shapes.masks), strict=True):
            if segmentation is not None:
                record["segmentation"] = segmentation
    if shapes.keypoints is not None:
        for row in np.flatnonzero(np.isfinite(shapes.keypoints[:, 0])).tolist():
            records[row]["keypoints"] = shapes.keypoints[row].tolist()
    return records
