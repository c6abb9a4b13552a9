"""`patch`: makes `import pycocotools` and its relatives give boxscore."""

import importlib.metadata
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from boxscore.compat import coco, cocoeval, faster, lvis, mask

# The releases whose behaviour is matched, for callers that check what is installed.
VERSIONS = {"pycocotools": "2.0.11", "faster-coco-eval": "1.8.1", "lvis": "0.5.3"}
_MASK = {name: getattr(mask, name) for name in mask.__all__}
_FASTER = {
    "COCO": faster.COCO,
    "COCOeval_faster": faster.COCOeval_faster,
    "COCOeval": faster.COCOeval_faster,
}
MODULES: dict[str, dict[str, Any]] = {
    "pycocotools": {},
    "pycocotools.coco": {"COCO": coco.COCO, "maskUtils": mask, "_isArrayLike": coco._isArrayLike},
    "pycocotools.cocoeval": {name: getattr(cocoeval, name) for name in cocoeval.__all__},
    "pycocotools.mask": _MASK,
    "pycocotools._mask": _MASK,
    "faster_coco_eval": {**_FASTER, "mask": mask, "__version__": VERSIONS["faster-coco-eval"]},
    "faster_coco_eval.core": _FASTER,
    "faster_coco_eval.core.coco": {"COCO": faster.COCO},
    "faster_coco_eval.core.faster_eval_api": _FASTER,
    "faster_coco_eval.core.mask": _MASK,
    "lvis": {name: getattr(lvis, name) for name in lvis.__all__},
}


class _Release(importlib.metadata.Distribution):
    def __init__(self, name: str) -> None:
        self._name = name

    def read_text(self, filename: str) -> str | None:
        return (
            f"Name: {self._name}\nVersion: {VERSIONS[self._name]}\n"
            if filename == "METADATA"
            else None
        )

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path


class _Releases(importlib.metadata.DistributionFinder):
    def find_spec(self, *_: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[_Release]:
        name = (getattr(context, "name", None) or "").lower().replace("_", "-")
        if name in VERSIONS:
            yield _Release(name)


def _stand_ins() -> dict[str, ModuleType]:
    modules: dict[str, ModuleType] = {}
    for name, members in MODULES.items():
        module = modules[name] = ModuleType(name)
        module.__spec__ = ModuleSpec(name, None, is_package=True)
        vars(module).update(members, __path__=[], __file__=__file__)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    return modules


class Patch:
    """In force from its creation until `undo`, or until the end of a `with` block."""

    def __init__(self) -> None:
        self._modules, self._finder = _stand_ins(), _Releases()
        self._originals = {n: m for n, m in list(sys.modules.items()) if _is_replaced(n)}
        self._rebound: list[tuple[dict[str, Any], str, Any, Any]] = []
        for name in self._originals:
            del sys.modules[name]
        self._rebind()
        sys.modules.update(self._modules)
        sys.meta_path.append(self._finder)

    def _rebind(self) -> None:
        """Reaches the names that other modules have imported from the originals already."""
        stand_ins: dict[int, Any] = {}
        for name in self._originals.keys() & MODULES.keys():
            original = self._originals[name]
            if original is not None:
                stand_ins[id(original)] = self._modules[name]
                for member, value in MODULES[name].items():
                    if callable(value) and member in vars(original):
                        stand_ins[id(vars(original)[member])] = value
        for module in list(sys.modules.values()) if stand_ins else ():
            if type(module) is ModuleType and not vars(module).get("__name__", "").startswith(
                "boxscore"
            ):
                for key, value in list(vars(module).items()):
                    if id(value) in stand_ins:
                        vars(module)[key] = stand_ins[id(value)]
                        self._rebound.append((vars(module), key, value, stand_ins[id(value)]))

    def undo(self) -> None:
        if self._finder not in sys.meta_path:
            return
        sys.meta_path.remove(self._finder)
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.modules.update(self._originals)
        for names, key, original, stand_in in self._rebound:
            if names.get(key) is stand_in:
                names[key] = original
        if self in _in_force:
            _in_force.remove(self)

    __call__ = undo

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


_in_force: list[Patch] = []


def _is_replaced(name: str) -> bool:
    return name.partition(".")[0] in MODULES


def patch() -> Patch:
    """Stands in for pycocotools, faster_coco_eval and lvis, whether or not they are installed."""
    _in_force.append(Patch())
    return _in_force[-1]


def unpatch() -> None:
    """Undoes every `patch` that is in force."""
    while _in_force:
        _in_force[-1].undo()
