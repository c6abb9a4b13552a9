"""Predictions and objects as the matcher reads them: grouped by image, with common classes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import INDEX, NONE, Array, Floats, Indices
from boxscore.catalog import Classes, Images
from boxscore.engine.geometries import SizesOfRows, object_shapes, prediction_shapes
from boxscore.keys import Key, Keys, look_up
from boxscore.predictions import Predictions
from boxscore.protocols import TREATED_FLAGS, Protocol
from boxscore.shapes import Shapes
from boxscore.truth import FLAGS, INCOMPLETE, STATES_KEYPOINTS, ImageLabels, Truth

# Mirrors Role in cpp/engine/objects.hpp, which does not see DROPPED.
IGNORED, REUSABLE, COVERING, POOLING, DROPPED = 1, 2, 4, 8, 128
ROLES = {
    "count": 0,
    "drop": DROPPED,
    "ignore": IGNORED,
    "excuse": IGNORED | REUSABLE,
    "cover": IGNORED | REUSABLE | COVERING,
    "pool": POOLING | COVERING,
}


class Groups(NamedTuple):
    """Image i has order[begins[i]:ends[i]], or those very rows if `order` is empty."""

    begins: Indices
    ends: Indices
    order: Indices

    @classmethod
    def of(cls, images: "Coded", image_count: int, threads: int) -> "Groups":
        return cls(*_core.group_by_image(images, image_count, threads))

    @classmethod
    def from_starts(cls, starts: Indices) -> "Groups":
        return cls(starts[:-1], starts[1:], starts[:0])

    def select(self, images: Array) -> "Groups":
        return Groups(self.begins[images], self.ends[images], self.order)

    def rows_at(self, places: Array) -> Array:
        return self.order[places] if len(self.order) else places


class Coded(NamedTuple):
    """A code for each row, and the image or class that each code means."""

    codes: Indices
    meanings: Indices

    @classmethod
    def plain(cls, positions: Indices, count: int) -> "Coded":
        return cls(positions, np.arange(count, dtype=INDEX))

    @classmethod
    def among(cls, keys: Keys, positions: Mapping[Key, int]) -> "Coded":
        return cls(keys.codes, look_up(keys.values, positions))

    def at(self, rows: Array | slice = slice(None)) -> Indices:
        return self.meanings.take(self.codes[rows])


class Rows(NamedTuple):
    groups: Groups
    labels: Coded
    scores: Floats
    shapes: Shapes
    excused: Array | None = None

    @property
    def boxes(self) -> tuple[Floats, str]:
        return self.shapes[:2]

    @property
    def areas(self) -> Floats | None:
        return self.shapes.areas


class Notes(NamedTuple):
    groups: Groups
    labels: Indices
    incomplete: Array

    @classmethod
    def of(
        cls, noted: ImageLabels, images: Mapping[Key, int], classes: Mapping[Key, int], threads: int
    ) -> "Notes":
        labels = Coded.among(noted.class_keys, classes).at()
        known = labels != NONE
        places = Coded.among(noted.image_keys, images)._replace(codes=noted.image_keys.codes[known])
        incomplete = (noted.states[known] == INCOMPLETE).view(np.uint8)
        return cls(Groups.of(places, len(images), threads), labels[known], incomplete)


class Objects(NamedTuple):
    groups: Groups
    labels: Coded
    class_count: int
    shapes: Shapes
    roles: Array
    notes: Notes | None = None

    @property
    def boxes(self) -> tuple[Floats, str]:
        return self.shapes[:2]

    @property
    def areas(self) -> Floats | None:
        return self.shapes.areas

    def select(self, images: Array) -> "Objects":
        notes = self.notes and self.notes._replace(groups=self.notes.groups.select(images))
        return self._replace(groups=self.groups.select(images), notes=notes)


class Scene(NamedTuple):
    rows: Rows
    objects: Objects
    image_ids: Sequence[Key]
    classes: Classes
    source: str  # of the predictions


def sizes_of(images: Coded, sizes: Floats) -> SizesOfRows:
    def of_rows() -> Floats:
        padded = np.vstack([sizes, [[0.0, 0.0]]])
        return padded.take(images.meanings, axis=0, mode="clip").take(images.codes, axis=0)

    return of_rows


def roles_of(flags: Array, shapes: Shapes, protocol: Protocol) -> Array:
    roles = np.zeros(len(flags), np.uint8)
    present = int(np.bitwise_or.reduce(flags))
    for name in TREATED_FLAGS:
        if present & FLAGS[name] and (role := ROLES[getattr(protocol, name)]):
            roles[flags & FLAGS[name] != 0] = role
    if protocol.geometry == "keypoints" and shapes.keypoints is not None:
        unseen = ~(shapes.keypoints[:, 2::3] > 0).any(axis=1)
        roles[np.where(flags & STATES_KEYPOINTS, flags & FLAGS["no_keypoints"], unseen) != 0] |= (
            IGNORED
        )
    if protocol.drop_empty == "all" and shapes.areas is not None:
        roles[shapes.areas <= 0] = DROPPED
    return roles


def without_dropped(labels: Coded, roles: Array) -> Coded:
    if roles.max(initial=0) < DROPPED:
        return labels
    codes = np.where(roles >= DROPPED, INDEX.type(len(labels.meanings)), labels.codes)
    return Coded(codes, np.append(labels.meanings, INDEX.type(NONE)))


def arrange_objects(
    truth: Truth, images: Images, classes: Classes, protocol: Protocol, threads: int
) -> Objects:
    """Objects of an image or a class that the truth does not list are left out."""

    def labels_of(keys: Keys) -> Coded:
        listed = [key if key in truth.classes.positions else None for key in keys.values]
        return Coded(keys.codes, look_up(listed, classes.positions))

    places = Coded.among(truth.image_keys, images.positions)
    shapes = object_shapes(truth, protocol, sizes_of(places, images.sizes), threads)
    roles = roles_of(truth.flags, shapes, protocol)
    notes = None
    if protocol.verified_only and truth.image_labels:
        notes = Notes.of(truth.image_labels, images.positions, classes.positions, threads)
    labels_kept = without_dropped(labels_of(truth.class_keys), roles)
    groups = Groups.of(places, len(images), threads)
    return Objects(groups, labels_kept, len(classes), shapes, roles, notes)


def arrange_rows(
    predictions: Predictions,
    image_meanings: Indices,
    class_meanings: Indices,
    sizes: Floats,
    protocol: Protocol,
    threads: int,
) -> Rows:
    """`sizes` has a row for each image."""
    places = Coded(predictions.image_keys.codes, image_meanings)
    return Rows(
        Groups.of(places, len(sizes), threads),
        Coded(predictions.class_keys.codes, class_meanings),
        predictions.scores,
        prediction_shapes(predictions, protocol, sizes_of(places, sizes), threads),
    )
