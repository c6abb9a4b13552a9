"""From what `Evaluator.update` is given to a scene."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.arrays import INDEX, NONE, Floats, Indices, starts_of, to_numpy
from boxscore.catalog import Classes, Images
from boxscore.engine.geometries import object_shapes, prediction_shapes
from boxscore.engine.scene import (
    Coded,
    Groups,
    Notes,
    Objects,
    Rows,
    Scene,
    arrange_objects,
    arrange_rows,
    roles_of,
    without_dropped,
)
from boxscore.errors import InputError, located
from boxscore.formats.batches import (
    OBJECT_FIELDS,
    Joined,
    checked_classes,
    image_ids_of,
    join_records,
)
from boxscore.keys import Key, Keys, all_among, as_keys, look_up, positions_of
from boxscore.pairing import pair
from boxscore.predictions import Predictions
from boxscore.protocols import Protocol
from boxscore.truth import Truth

NO_IMAGES = Images([], listed=False)


class Batch(NamedTuple):
    scene: Scene
    truth: Truth
    sizes: Floats | None = None  # of the scene's images
    is_a_copy: bool = False  # so the caller cannot change it


def with_classes(classes: Classes, keys: Sequence[Key]) -> Classes:
    """New ones go last, so that the labels stored so far keep their meaning."""
    new = [key for key in dict.fromkeys(keys) if key not in classes.positions]
    if not new:
        return classes
    return Classes(
        [*classes.ids, *new],
        [*classes.records, *[{}] * len(new)],
        listed=classes.listed,
        keep_order=True,
    )


def ids_of(predictions: Any, targets: Any) -> list[Key] | None:
    """The ids that either side gives its images."""
    for name, side in (("predictions", predictions), ("targets", targets)):
        if not isinstance(side, (list, tuple)) or not all(
            issubclass(kind, Mapping) for kind in set(map(type, side))
        ):
            raise InputError(f"{name}: expected a list with a dict for each image")
    if len(predictions) != len(targets):
        raise InputError(
            f"there are predictions for {len(predictions)} images, but targets for {len(targets)}"
        )
    found, wanted = image_ids_of(predictions), image_ids_of(targets)
    if found and wanted and found != wanted:
        raise InputError(
            f"image_id: the predictions have {found[:5]}, but the targets {wanted[:5]}"
        )
    return wanted or found


def on_host(records: Any) -> Any:
    """Views of CPU tensors as arrays. Those on a device are cheaper to join there first."""
    if not records or not getattr(records[0].get("labels"), "is_cpu", False):
        return records
    fields = ("labels", "boxes", "scores", *OBJECT_FIELDS)
    return [
        {n: to_numpy(r[n], n) if hasattr(r[n], "detach") else r[n] for n in fields if n in r}
        for r in records
    ]


def join_sides(predictions: Any, targets: Any, protocol: Protocol, threads: int) -> list[Joined]:
    """From a dict of arrays for each image on each side."""
    with located("predictions"):
        found = join_records(predictions, True, protocol.geometry, threads)
    with located("targets"):
        wanted = join_records(targets, False, protocol.geometry, threads)
    if protocol.verified_only:
        wanted.columns.update(checked_classes(targets, range(len(targets))))
    return [found, wanted]


def from_sides(
    sides: list[Joined],
    ids: list[Key],
    classes: Classes,
    box_format: str,
    protocol: Protocol,
    threads: int,
) -> Batch:
    places = list(range(len(ids)))

    def side(joined: Joined, scored: bool, **options: Any) -> tuple[Any, Groups]:
        source, (counts, columns) = "predictions" if scored else "targets", joined
        keys = Keys(np.arange(len(ids), dtype=INDEX).repeat(counts), places)  # type: ignore[arg-type]
        kind: Any = Predictions if scored else Truth
        rows = kind(
            image_ids=keys,
            box_format=box_format,
            source=source,
            threads=threads,
            **columns,
            **options,
        )
        return rows, Groups.from_starts(starts_of(counts))

    found, found_groups = side(sides[0], True)
    truth, groups = side(sides[1], False, images=NO_IMAGES, classes=classes)
    keys = [*truth.class_keys.values, *found.class_keys.values]
    if not all_among(keys, classes.positions):
        classes = with_classes(classes, keys)
    shapes = object_shapes(truth, protocol, lambda: np.full((len(truth), 2), np.nan), threads)
    roles = roles_of(truth.flags, shapes, protocol)
    labels = without_dropped(Coded.among(truth.class_keys, classes.positions), roles)
    notes = truth.image_labels and Notes.of(
        truth.image_labels, positions_of(places), classes.positions, threads
    )
    found_shapes = prediction_shapes(
        found, protocol, lambda: np.full((len(found), 2), np.nan), threads
    )
    rows = Rows(
        found_groups, Coded.among(found.class_keys, classes.positions), found.scores, found_shapes
    )
    objects = Objects(groups, labels, len(classes), shapes, roles, notes)
    return Batch(Scene(rows, objects, ids, classes, found.source), truth)


class LoadedTruth:
    """Arranged once, so that a batch costs no more than its own size."""

    def __init__(self, truth: Truth, protocol: Protocol, threads: int) -> None:
        self.truth, self.protocol = truth, protocol
        if truth.normalized:
            _require_sizes(truth.source, truth.images.sizes)
        self._objects = arrange_objects(truth, truth.images, truth.classes, protocol, threads)

    def batch(
        self, predictions: Predictions, classes: Classes, threads: int, also: Sequence[Key] = ()
    ) -> Batch:
        """The images that have predictions, and those of `also`."""
        truth = self.truth
        images, paired, image_meanings, class_meanings, _ = pair(truth, predictions)
        class_ids = [paired.ids[at] for at in class_meanings.tolist()]
        if paired is not truth.classes:
            classes = with_classes(classes, class_ids)
        places, ids = as_keys(
            [*(images.ids[at] for at in image_meanings.tolist()), *also], "image_id"
        )
        sizes = images.sizes.take(look_up(ids, images.positions), axis=0)
        if predictions.normalized:
            _require_sizes(predictions.source, sizes)
        labels = look_up(class_ids, classes.positions)
        rows = arrange_rows(predictions, places, labels, sizes, self.protocol, threads)
        objects = self._of_images(look_up(ids, truth.images.positions), classes)
        return Batch(Scene(rows, objects, ids, classes, predictions.source), truth, sizes)

    def _of_images(self, positions: Indices, classes: Classes) -> Objects:
        objects = self._objects
        if positions.max(initial=0) == NONE:  # a truth that lists no images may lack some
            notes = objects.notes and objects.notes._replace(
                groups=_with_empty(objects.notes.groups)
            )
            objects = objects._replace(groups=_with_empty(objects.groups), notes=notes)
            positions = np.minimum(positions, len(self.truth.images))
        objects = objects.select(positions)
        if classes is self.truth.classes:
            return objects
        numbers = look_up([*self.truth.classes.ids, None], classes.positions)
        labels = objects.labels._replace(
            meanings=numbers.take(objects.labels.meanings, mode="clip")
        )
        notes = objects.notes and objects.notes._replace(labels=numbers.take(objects.notes.labels))
        return objects._replace(labels=labels, notes=notes, class_count=len(classes))


def _with_empty(groups: Groups) -> Groups:
    return Groups(np.pad(groups.begins, (0, 1)), np.pad(groups.ends, (0, 1)), groups.order)


def _require_sizes(source: str, sizes: Floats) -> None:
    if np.isnan(sizes).any():
        raise InputError(f"{source}: the boxes are normalised, so read the truth with image_sizes=")
