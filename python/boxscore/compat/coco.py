"""`pycocotools.coco`."""

import os
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from boxscore import _core
from boxscore.annotations import Annotations
from boxscore.arrays import Array
from boxscore.catalog import Images
from boxscore.compat import mask as maskUtils
from boxscore.compat.snapshots import (
    DataSetSnapshot,
    ResultSnapshot,
    Snapshot,
    parse_json,
    read_bytes,
    result_dataset,
)
from boxscore.errors import InputError, located
from boxscore.formats.coco import from_objects
from boxscore.formats.options import ReadOptions
from boxscore.formats.records import Record, records_of
from boxscore.keys import Keys, all_among, as_keys
from boxscore.pairing import unknown_images
from boxscore.predictions import Predictions

DICTS = frozenset(["dataset", "anns", "imgs", "imgToAnns", "catToImgs"])


def is_overridden(instance: Any, base: type, *names: str) -> bool:
    return any(
        name in vars(instance) or getattr(type(instance), name) is not getattr(base, name)
        for name in names
    )


def _isArrayLike(value: Any) -> bool:
    return hasattr(value, "__iter__") and hasattr(value, "__len__")


def _listed(ids: Any) -> Any:
    is_several = _isArrayLike(ids) and not isinstance(ids, str) and getattr(ids, "ndim", 1) > 0
    return ids if is_several else [ids.item() if hasattr(ids, "item") else ids]


def _index(dataset: Record) -> Record:
    by_image: Record = defaultdict(list)
    by_class: Record = defaultdict(list)
    by_id = _core.index_annotations(
        dataset.get("annotations") or (), by_image, by_class if "categories" in dataset else None
    )
    return {
        "anns": by_id,
        "imgs": {image["id"]: image for image in dataset.get("images") or ()},
        "cats": {category["id"]: category for category in dataset.get("categories") or ()},
        "imgToAnns": by_image,
        "catToImgs": by_class,
    }


class COCO:
    """A data set or its results.

    The dicts are built when one of them is first used. From then on they are what is evaluated.
    """

    dataset: Record
    anns: dict[Any, Record]
    imgs: dict[Any, Record]
    cats: dict[Any, Record]
    imgToAnns: dict[Any, list[Record]]
    catToImgs: dict[Any, list[Any]]
    _snapshot: Snapshot | None = None
    _source: str | None = None

    def __init__(self, annotation_file: Any = None) -> None:
        if annotation_file is None:
            vars(self).update(_index({}), dataset={})
            return
        self._print("loading annotations into memory...")
        start = time.time()
        if isinstance(annotation_file, Mapping):
            self.dataset = dict(annotation_file)
        else:
            self._load(os.fspath(annotation_file))
        self._print(f"Done (t={time.time() - start:0.2f}s)")
        if self._snapshot is None:
            vars(self).update(_index({}))
            self.createIndex()
        else:
            self._print("creating index...\nindex created!")

    def _print(self, text: str) -> None:
        print(text)

    def _load(self, path: str) -> None:
        self._source, text = path, read_bytes(path)
        if is_overridden(self, COCO, "createIndex"):
            self.dataset = parse_json(text, path)
            return
        try:
            self._snapshot = DataSetSnapshot(text, path)
        except InputError as refusal:
            # Captions, rotated boxes and the like give no columns, but can be browsed and mended.
            try:
                self.dataset = parse_json(text, path)
                _index(self.dataset)
            except (InputError, AttributeError, KeyError, TypeError):
                raise refusal from None

    def __getattr__(self, name: str) -> Any:
        snapshot = self._snapshot
        if snapshot is None or (name not in DICTS and name != "cats"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name == "cats" and snapshot.categories is not None:
            self.cats = {category["id"]: category for category in snapshot.categories}
            return self.cats
        dataset = snapshot.dataset()
        for key, value in {"dataset": dataset, **_index(dataset)}.items():
            vars(self).setdefault(key, value)  # an assigned one stays
        self._snapshot = None
        return vars(self)[name]

    @property
    def _untouched(self) -> Snapshot | None:
        """The columns, while no dict exists that could have been edited."""
        return self._snapshot if DICTS.isdisjoint(vars(self)) else None

    def as_annotations(self, options: ReadOptions) -> Annotations | None:
        """Spares `boxscore.evaluate` the dicts, if there are none yet."""
        snapshot = self._untouched
        if snapshot is None or isinstance(snapshot, ResultSnapshot) != options.scored:
            return None
        columns: Annotations = snapshot.columns(options.geometry)
        return columns

    def createIndex(self) -> None:
        self._print("creating index...")
        try:
            vars(self).update(_index(self.dataset))
        except KeyError as error:
            raise InputError(f"{self._source or 'dataset'}: {error.args[0]}: missing") from None
        self._snapshot = None
        self._print("index created!")

    def info(self) -> None:
        for key, value in self.dataset["info"].items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        imgIds, catIds = _listed(imgIds), set(_listed(catIds))
        if len(imgIds):
            by_image = self.imgToAnns
            found = [ann for image in imgIds if image in by_image for ann in by_image[image]]
        else:
            found = self.dataset["annotations"]
        if catIds:
            found = [ann for ann in found if ann["category_id"] in catIds]
        if len(areaRng):
            found = [ann for ann in found if areaRng[0] < ann["area"] < areaRng[1]]
        if iscrowd is not None:
            found = [ann for ann in found if ann.get("iscrowd", 0) == iscrowd]
        return [ann["id"] for ann in found]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        snapshot = self._untouched
        found = (snapshot and snapshot.categories) or self.dataset["categories"]
        for field, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            if len(wanted := _listed(wanted)):
                found = [category for category in found if category[field] in wanted]
        return [category["id"] for category in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        imgIds, catIds = _listed(imgIds), _listed(catIds)
        if not len(imgIds) and not len(catIds):
            snapshot = self._untouched
            if isinstance(snapshot, DataSetSnapshot):
                return list(snapshot.image_ids)
            return list(self.imgs)
        found = set(imgIds if len(imgIds) else self.catToImgs[next(iter(catIds))])
        for category in catIds if len(imgIds) else list(catIds)[1:]:
            found &= set(self.catToImgs[category])
        return list(found)

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return list(map(self.anns.__getitem__, _listed(ids)))

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return list(map(self.cats.__getitem__, _listed(ids)))

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return list(map(self.imgs.__getitem__, _listed(ids)))

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> int | None:
        from boxscore.compat.drawing import show_annotations

        if not len(anns):
            return 0
        show_annotations(self, anns, draw_bbox)
        return None

    def loadRes(self, resFile: Any) -> "COCO":
        """From a path, a list of dicts, a data set with scores or an N x 7 array."""
        say = getattr(self, "_print", print)  # callers pass objects of other classes as self
        say("Loading and preparing results...")
        start = time.time()
        if isinstance(resFile, Mapping):
            resFile = resFile.get("annotations", resFile.get("detections"))
        results = COCO.__new__(COCO)
        try:
            results._snapshot = ResultSnapshot.of(resFile, self)
            keys, results._source = (
                results._snapshot.columns(None).image_keys,
                results._snapshot.source,
            )
        except InputError:
            if (records := _records_of_another_kind(resFile)) is None:
                raise
            keys = as_keys([record.get("image_id") for record in records], "results: image_id")
            results.dataset = result_dataset(records, self.dataset)
            vars(results).update(_index(results.dataset))
        with located(results._source or "results"):
            _require_images(keys, self)
        say(f"DONE (t={time.time() - start:0.2f}s)\ncreating index...\nindex created!")
        return results

    def download(self, tarDir: str | None = None, imgIds: Any = ()) -> int | None:
        from urllib.request import urlopen

        from boxscore.output import replacing

        if tarDir is None:
            print("Please specify target directory")
            return -1
        images = self.loadImgs(imgIds) if len(imgIds) else list(self.imgs.values())
        os.makedirs(tarDir, exist_ok=True)
        for number, image in enumerate(images):
            start, name, url = time.time(), image["file_name"], image["coco_url"]
            path, folder = os.path.abspath(os.path.join(tarDir, name)), os.path.abspath(tarDir)
            if not path.startswith(folder + os.sep) or not url.startswith(("http://", "https://")):
                raise InputError(f"image {image['id']!r}: will not save {url!r} as {name!r}")
            if not os.path.exists(path):
                with urlopen(url, timeout=60) as response, replacing(path) as file:
                    file.write(response.read())
            print(f"downloaded {number}/{len(images)} images (t={time.time() - start:0.1f}s)")
        return None

    def loadNumpyAnnotations(self, data: Array) -> list[Record]:
        return records_of(Predictions.from_array(data, source="results"))

    def annToRLE(self, ann: Record) -> Any:
        segmentation = ann["segmentation"]
        if isinstance(segmentation, Mapping):
            is_compressed = isinstance(segmentation["counts"], (str, bytes))
            return segmentation if is_compressed else _core.rle_compress([segmentation], 0, 0)[0]
        image = self.imgs[ann["image_id"]]
        return _core.rle_compress([segmentation], image["height"], image["width"])[0]

    def annToMask(self, ann: Record) -> Array:
        return maskUtils.decode(self.annToRLE(ann))


def _records_of_another_kind(results: Any) -> list[Record] | None:
    """Captions, rotated boxes, and sound boxes beside masks or keypoints that are not."""
    if isinstance(results, (str, os.PathLike)):
        path = os.fspath(results)
        try:
            results = parse_json(read_bytes(path), path)
        except InputError:
            return None
    if not isinstance(results, list) or not all(isinstance(record, dict) for record in results):
        return None
    captions = all("caption" in record for record in results)
    boxes = (record.get("bbox") if "score" in record else None for record in results)
    rotated = all(_isArrayLike(box) and len(box) == 5 for box in boxes)  # type: ignore[arg-type]
    if captions or rotated:
        return results
    with suppress(InputError):
        if not from_objects(results, ReadOptions(True, 1, geometry="box"), "results").boxless:
            return results
    return None


def _require_images(keys: Keys, truth: Any) -> None:
    snapshot = getattr(truth, "_untouched", None)
    if isinstance(snapshot, DataSetSnapshot):
        known = snapshot.columns("box").images.positions
        is_sound = all_among(keys.values, known)
    else:
        known = truth.imgs
        is_sound = all(map(known.__contains__, keys.values))
    if not is_sound:
        source = getattr(truth, "_source", None) or "the ground truth"
        raise unknown_images(
            keys, [key not in known for key in keys.values], Images(list(known)), source
        )
