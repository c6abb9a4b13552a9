"""Evaluates batch by batch, as in a training loop."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, Array
from boxscore.catalog import Classes, Images, as_classes
from boxscore.checks.predictions import check_scene
from boxscore.engine.evidence import Evidence
from boxscore.engine.matching import match_scene, suppressed
from boxscore.errors import InputError, one_of, warn
from boxscore.evaluation import split_options
from boxscore.formats.batches import is_per_image
from boxscore.keys import Key, look_up
from boxscore.output import PathLike, to_json
from boxscore.predictions import Predictions
from boxscore.result import Result
from boxscore.scale import batches
from boxscore.scale.backlog import MOST_IMAGES, Backlog
from boxscore.scale.store import Part, Store
from boxscore.shapes import BOX_FORMATS
from boxscore.staging import fitted


class Evaluator:
    """Matches batches as they arrive, small ones a few at a time.

    The result does not depend on the batches or their order.

    Args:
        truth: Ground truth for all images, as `evaluate` takes it. Without it, each batch brings
            its own targets.
        box_format: Of the arrays that `update` gets. An N x 7 array is always xywh.
        keep_boxes: False keeps the outcomes alone, and gives up the diagnoses that need boxes.
        classes: Names in the order of their numbers, or a mapping of labels to names.
        **options: Those of `evaluate`.
    """

    def __init__(
        self,
        truth: Any = None,
        *,
        box_format: str = "xyxy",
        keep_boxes: bool = True,
        classes: Any = None,
        **options: Any,
    ) -> None:
        one_of("box_format", box_format, BOX_FORMATS)
        self.settings, self._inputs = split_options(options)
        self.box_format, self.keep_boxes = box_format, bool(keep_boxes)
        self._listed = Classes([], listed=False) if classes is None else as_classes(classes)
        self._loaded = None
        if truth is not None:
            truth = self._inputs._replace(truth_names=classes or self._inputs.truth_names).truth(
                truth
            )
            self.settings, self._listed = (
                fitted(self.settings, truth.images, truth.classes),
                truth.classes,
            )
            self._loaded = batches.LoadedTruth(truth, self.settings.protocol, self._inputs.threads)
        elif self._inputs.normalized:
            raise InputError(
                "normalized: the size ranges need pixels; give a truth with image sizes"
            )
        self.reset()

    def reset(self) -> None:
        self._store, self._backlog = Store(self.settings), Backlog()
        self._classes = self._listed
        self._class_digests: tuple[Classes | None, Array] = (None, np.zeros(0))
        self._digests: dict[Key, int] = {}  # of each image that has an id
        self._findings: list[str] | None = None

    def __len__(self) -> int:
        """The number of images so far."""
        return len(self._store.image_ids) + len(self._backlog.image_ids)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Evaluator: {len(self):,} images, {self.settings.protocol}>"

    def update(self, predictions: Any = None, targets: Any = None, **columns: Any) -> None:
        """Adds whole images. One that comes again with the same content counts once.

        Without a truth, both sides are lists with a dict for each image: `boxes` (or `masks` or
        `keypoints`), `labels`, and `scores`; optionally `image_id`, `iscrowd`, `area`, `difficult`.
        With a truth, give anything that `evaluate` takes, or the keywords of `Predictions`.
        """
        threads, protocol = self._inputs.threads, self.settings.protocol
        if self._loaded is None:
            if targets is None or columns:
                raise InputError("expected predictions and targets, as this evaluator has no truth")
            given = batches.ids_of(predictions, targets)
            has_ids, ids = (
                given is not None,
                given or list(range(len(self), len(self) + len(targets))),
            )
            if protocol.verified_only or not self._defer(
                ids, has_ids, Backlog.add_records, *map(batches.on_host, (predictions, targets))
            ):
                self._catch_up()
                sides = batches.join_sides(predictions, targets, protocol, threads)
                self._add(
                    batches.from_sides(
                        sides, ids, self._classes, self.box_format, protocol, threads
                    ),
                    has_ids,
                )
        elif targets is not None:
            raise InputError("targets: this evaluator has a truth already")
        elif (
            isinstance(predictions, (list, tuple))
            and len(predictions) > 1
            and self._repeats(predictions)
        ):
            together = self.empty_copy()
            for record in predictions:
                together.update([record])
            self.merge(together)
        else:
            rows = self._read(predictions, columns)
            if not self._defer(
                rows.image_keys.values, True, Backlog.add_rows, rows, self._loaded.truth
            ):
                self._catch_up()
                self._add(self._loaded.batch(rows, self._classes, threads), True)

    def _defer(self, ids: list[Key], has_ids: bool, add: Callable[..., bool], *batch: Any) -> bool:
        """Lets a batch of new images wait, if `add` puts it in the backlog."""
        fresh, waiting = dict.fromkeys(ids), self._backlog
        is_repeated = any(
            not fresh.keys().isdisjoint(seen.keys()) for seen in (waiting.image_ids, self._digests)
        )
        is_unlike = len(self) and has_ids != (
            waiting.has_ids if waiting.image_ids else bool(self._digests)
        )
        if (
            is_repeated
            or is_unlike
            or not 0 < len(fresh) == len(ids)
            or self.settings.protocol.geometry != "box"
        ):
            return False
        if len(waiting.image_ids) >= MOST_IMAGES or not add(waiting, *batch):
            self._catch_up()
            if self._backlog is waiting or not add(self._backlog, *batch):
                return False
        self._backlog.image_ids |= fresh
        self._backlog.has_ids = has_ids
        return True

    def _catch_up(self) -> None:
        waiting, threads, protocol = self._backlog, self._inputs.threads, self.settings.protocol
        if not waiting.image_ids:
            return
        if self._loaded is None:
            batch = batches.from_sides(
                waiting.sides(),
                list(waiting.image_ids),
                self._classes,
                self.box_format,
                protocol,
                threads,
            )
        else:
            batch = self._loaded.batch(
                waiting.rows(self._loaded.truth, threads), self._classes, threads
            )
        self._add(batch._replace(is_a_copy=True), waiting.has_ids)
        self._backlog = Backlog()

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        return vars(self) | {"_backlog": Backlog()}

    @staticmethod
    def _repeats(records: Sequence[Any]) -> bool:
        """Whether an image has two dicts in one batch, as a padding sampler may give."""
        ids = batches.ids_of(records, records) if is_per_image(records[0]) else None
        return ids is not None and len(set(ids)) < len(ids)

    def _read(self, given: Any, columns: dict[str, Any]) -> Predictions:
        inputs = self._inputs
        if columns:
            given = Predictions(
                **{"box_format": self.box_format, "threads": inputs.threads, **columns}
            )
        elif isinstance(given, (list, tuple)) and given and is_per_image(given[0]):
            if "image_id" not in given[0]:
                raise InputError(
                    "predictions: image_id: missing, and needed to find the image's truth"
                )
            inputs = inputs._replace(box_format=self.box_format)
        return inputs.predictions(given)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        mark, state = self._store.mark(), (self._classes, self._findings)
        try:
            yield
        except BaseException:
            for key in self._store.image_ids[mark[0] :]:
                self._digests.pop(key, None)
            self._store.restore(mark)
            self._classes, self._findings = state
            raise

    def _new_images(self, ids: Sequence[Key], digests: list[int] | None) -> dict[Key, int]:
        """The position of each image that has not been seen."""
        if self._store.image_ids and bool(self._digests) != (digests is not None):
            raise InputError("image_id: either every image has one, or none has")
        new: dict[Key, int] = {}
        for at, key in enumerate(ids):
            if digests is None or (key not in self._digests and key not in new):
                new[key] = at
            elif digests[at] != (digests[new[key]] if key in new else self._digests[key]):
                raise InputError(
                    f"image {key!r} came before with different content. Give all of an image's "
                    "predictions in one update, and each image an id of its own."
                )
        return new

    def _digests_of(self, batch: batches.Batch) -> list[int]:
        rows, objects, _, classes, _ = batch.scene
        if self._class_digests[0] is not classes:
            digests = [zlib.crc32(ascii(key).encode()) + 1 for key in classes.ids]
            self._class_digests = classes, np.array(digests, np.uint64)
        found: list[int] = _core.digest_images(
            rows, objects, self._class_digests[1], self._inputs.threads
        ).tolist()
        return found

    def _add(self, batch: batches.Batch, has_ids: bool) -> None:
        if not batch.scene.image_ids:
            return
        digests = self._digests_of(batch) if has_ids else None
        new = self._new_images(batch.scene.image_ids, digests)
        with self._all_or_nothing():
            part = self._matched(
                batch, checks=self._findings is None and len(batch.scene.rows.scores) > 0
            )
            self._classes = batch.scene.classes
            self._keep(part, new, digests)

    def _matched(self, batch: batches.Batch, checks: bool) -> Part:
        settings, threads, protocol = self.settings, self._inputs.threads, self.settings.protocol
        scene = suppressed(batch.scene, settings, threads)
        outcomes = match_scene(scene, settings, self.keep_boxes, threads)
        if checks:
            truth, sizes = batch.truth, batch.sizes
            if sizes is None:
                truth = truth.replaced(
                    images=Images(truth.image_keys.values), classes=scene.classes
                )
                sizes = truth.images.sizes
            self._findings = check_scene(
                truth, scene, outcomes, sizes, protocol, settings.nms is not None, threads
            )
        if not self.keep_boxes:
            return Part(scene.image_ids, outcomes, [])
        evidence = Evidence.of(scene, outcomes).only(protocol.geometry)
        return Part(
            scene.image_ids,
            outcomes,
            [evidence if batch.is_a_copy and settings.nms is None else evidence.compact()],
        )

    def _keep(self, part: Part, new: dict[Key, int], digests: list[int] | None) -> None:
        if len(new) < len(part.image_ids):
            part = part.take(np.array(list(new.values()), INDEX))
        self._store.add(part)
        if digests is not None:
            self._digests.update(zip(new, map(digests.__getitem__, new.values()), strict=True))

    def compute(self) -> Result:
        """The result so far. With a truth, an image that has not come has no predictions."""
        self._catch_up()
        threads, store = self._inputs.threads, self._store
        classes = Classes(self._classes.ids, self._classes.records, listed=self._classes.listed)
        if classes.ids != self._classes.ids:
            store.renumber_classes(look_up(self._classes.ids, classes.positions))
            self._classes = classes
        mark = store.mark()
        try:
            if self._loaded is None:
                images = Images(store.image_ids)
                fitted(self.settings.replace(ignore_regions=None), images, classes)
            else:
                images = self._loaded.truth.images
                if added := [key for key in store.image_ids if key not in images.positions]:
                    images = images.extended(added)
                absent = [key for key in images.ids if key not in self._digests]
                store.add(
                    self._matched(
                        self._loaded.batch(self._inputs.predictions([]), classes, threads, absent),
                        False,
                    )
                )
            result = store.result(images, classes, threads)
        finally:
            store.restore(mark)
        result.note(self._findings or (), "predictions")
        warn(result.warnings)
        return result

    def _terms(self) -> dict[str, Any]:
        """What evaluators must share to be merged."""
        described, truth = self.settings.describe(), self._loaded and self._loaded.truth
        sizes = truth and [len(truth), len(truth.images), float(np.nansum(truth.boxes))]
        terms = {
            **described.pop("protocol"),
            **described,
            "keep_boxes": self.keep_boxes,
            "truth": sizes,
        }
        return {name: to_json(value) for name, value in terms.items()}

    def _share(self) -> tuple[Any, ...]:
        self._catch_up()
        digests = list(self._digests.values()) or None
        return self._terms(), self._store.part(), digests, self._classes, self._findings

    def _absorb(
        self, terms: dict[str, Any], part: Part, digests: Any, classes: Classes, findings: Any
    ) -> None:
        if differing := [name for name, value in self._terms().items() if terms.get(name) != value]:
            raise InputError(
                f"evaluators with different settings cannot be merged: {', '.join(differing)}"
            )
        if not part.image_ids:
            return
        self._catch_up()
        if digests is None:
            part = part._replace(image_ids=range(len(self), len(self) + len(part.image_ids)))
        with self._all_or_nothing():
            new = self._new_images(part.image_ids, digests)
            self._classes = batches.with_classes(self._classes, classes.ids)
            numbers, outcomes = look_up(classes.ids, self._classes.positions), part.outcomes
            outcomes = outcomes._replace(
                labels=numbers[outcomes.labels], object_labels=numbers[outcomes.object_labels]
            )
            self._keep(part._replace(outcomes=outcomes), new, digests)
            self._findings = findings if self._findings is None else self._findings

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Adds the other's images to this one, and returns it."""
        self._absorb(*other._share())
        return self

    def empty_copy(self) -> "Evaluator":
        other = Evaluator.__new__(Evaluator)
        vars(other).update(vars(self))
        other.reset()
        return other

    def gather(self, group: Any = None) -> "Evaluator":
        """A new evaluator with the images of every rank of torch.distributed. All ranks call it."""
        import torch.distributed as ranks

        shares = [self._share()]
        if ranks.is_available() and ranks.is_initialized():
            shares *= ranks.get_world_size(group)
            ranks.all_gather_object(shares, shares[0], group)
        whole = self.empty_copy()
        for share in shares:
            whole._absorb(*share)
        return whole

    def save(self, path: PathLike) -> None:
        from boxscore.scale.storage import save_evaluator

        save_evaluator(self, path)

    @staticmethod
    def load(path: PathLike, *, threads: int | None = None) -> "Evaluator":
        from boxscore.scale.storage import load

        loaded = load(path, threads=threads)
        if not isinstance(loaded, Evaluator):
            raise InputError(f"{path}: this is a saved result, not an evaluator")
        return loaded
