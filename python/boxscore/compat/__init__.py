"""pycocotools' API as an adapter over the engine. docs/pycocotools.md lists the differences."""

from boxscore.compat import mask
from boxscore.compat.coco import COCO
from boxscore.compat.cocoeval import COCOeval
from boxscore.compat.params import Params

__all__ = ["COCO", "COCOeval", "Params", "mask"]
