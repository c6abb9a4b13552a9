"""`COCO.showAnns`."""

from typing import Any

import numpy as np
from matplotlib import patches, pyplot

from boxscore.formats.records import Record


def show_annotations(coco: Any, annotations: list[Record], with_boxes: bool) -> None:
    """Draws on the current axes, over an image that is already there."""
    if "caption" in annotations[0]:
        print("\n".join(annotation["caption"] for annotation in annotations))
        return
    ax = pyplot.gca()
    ax.set_autoscale_on(False)
    for number, annotation in enumerate(annotations):
        color = pyplot.get_cmap("tab20")(number % 20)[:3]
        segmentation = annotation.get("segmentation")
        if isinstance(segmentation, dict):
            ax.imshow(coco.annToMask(annotation)[..., None] * np.array([*color, 0.5]))
        for polygon in segmentation if isinstance(segmentation, list) else ():
            points = np.reshape(polygon, (-1, 2))
            ax.add_patch(
                patches.Polygon(points, facecolor=(*color, 0.4), edgecolor=color, linewidth=2)
            )
        if annotation.get("keypoints") is not None:
            points = np.reshape(annotation["keypoints"], (-1, 3))
            for bone in coco.cats[annotation["category_id"]].get("skeleton", ()):
                ends = points[np.subtract(bone, 1)]
                if (ends[:, 2] > 0).all():
                    ax.plot(ends[:, 0], ends[:, 1], linewidth=3, color=color)
            ax.plot(
                *points[points[:, 2] > 0, :2].T, "o", markersize=8, color=color, markeredgecolor="k"
            )
        if with_boxes:
            x, y, width, height = annotation["bbox"]
            ax.add_patch(
                patches.Rectangle((x, y), width, height, fill=False, edgecolor=color, linewidth=2)
            )
