"""Fast, exact evaluation of object detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from boxscore.errors import InputError, InputWarning, UnreachableError
from boxscore.evaluation import evaluate
from boxscore.formats.reading import read_predictions, read_truth
from boxscore.interpolation import average_precision
from boxscore.iou import box_iou
from boxscore.predictions import Predictions
from boxscore.protocols import Protocol
from boxscore.result import Result
from boxscore.suppression import NMS, nms
from boxscore.table import Table
from boxscore.truth import Truth

if TYPE_CHECKING:
    from boxscore.analysis.comparison import compare
    from boxscore.analysis.sweep import sweep_nms
    from boxscore.compat import COCO, COCOeval, Params, mask
    from boxscore.compat.metric import MeanAveragePrecision as MeanAveragePrecision
    from boxscore.compat.patching import patch, unpatch
    from boxscore.formats.sidecars import expand_hierarchy
    from boxscore.formats.writing import write
    from boxscore.regions import IgnoreRegions
    from boxscore.scale.evaluator import Evaluator
    from boxscore.scale.storage import load

_ON_USE = {
    **dict.fromkeys(["COCO", "COCOeval", "Params", "mask"], "compat"),
    "Evaluator": "scale.evaluator",
    "IgnoreRegions": "regions",
    "MeanAveragePrecision": "compat.metric",  # needs torch, so `import *` leaves it out
    "compare": "analysis.comparison",
    "expand_hierarchy": "formats.sidecars",
    "load": "scale.storage",
    "patch": "compat.patching",
    "sweep_nms": "analysis.sweep",
    "unpatch": "compat.patching",
    "write": "formats.writing",
}
__version__ = "0.1.0"
__all__ = [
    "COCO",
    "NMS",
    "COCOeval",
    "Evaluator",
    "IgnoreRegions",
    "InputError",
    "InputWarning",
    "Params",
    "Predictions",
    "Protocol",
    "Result",
    "Table",
    "Truth",
    "UnreachableError",
    "average_precision",
    "box_iou",
    "compare",
    "evaluate",
    "expand_hierarchy",
    "load",
    "mask",
    "nms",
    "patch",
    "read_predictions",
    "read_truth",
    "sweep_nms",
    "unpatch",
    "write",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_USE:
        raise AttributeError(f"module 'boxscore' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"boxscore.{_ON_USE[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
