"""Brings ground truth and predictions together as a scene."""

from typing import NamedTuple

import numpy as np

from boxscore.arrays import Floats, Indices
from boxscore.catalog import Classes, Images
from boxscore.checks.predictions import check_classes
from boxscore.engine.scene import Scene, arrange_objects, arrange_rows
from boxscore.errors import InputError, counted, located
from boxscore.keys import look_up
from boxscore.pairing import pair
from boxscore.predictions import Predictions
from boxscore.protocols import ANY_SIZE, PIXELS
from boxscore.settings import Settings
from boxscore.truth import Truth

# IoU does not depend on the scale, and a power of two does not round the coordinates.
NOMINAL_SIZE = 1024.0


class Stage(NamedTuple):
    """All that pairing settles. It needs the predictions' ids, but not their rows."""

    truth: Truth
    images: Images
    classes: Classes
    image_meanings: Indices
    class_meanings: Indices
    settings: Settings
    findings: list[str]

    def scene(self, predictions: Predictions, threads: int) -> Scene:
        """`predictions` have the keys that were paired."""
        protocol, images = self.settings.protocol, self.images
        objects = arrange_objects(self.truth, images, self.classes, protocol, threads)
        meanings = self.image_meanings, self.class_meanings
        rows = arrange_rows(predictions, *meanings, images.sizes, protocol, threads)
        return Scene(rows, objects, images.ids, self.classes, predictions.source)


def stage(
    truth: Truth, predictions: Predictions, settings: Settings, weights: Floats | None = None
) -> Stage:
    """`weights` has how many predictions each entry of their class keys stands for."""
    images, classes, image_meanings, class_meanings, findings = pair(truth, predictions)
    paired = [classes.ids[at] for at in class_meanings.tolist()]
    known, source = truth.classes, predictions.source
    findings += predictions.findings
    findings += check_classes(
        predictions.class_keys, paired, known.positions, known.listed, source, weights
    )
    if predictions.images is not None and np.isnan(images.sizes).any():
        own = look_up(predictions.image_keys.values, predictions.images.positions)
        listed = own < len(predictions.images)
        images = _with_sizes(images, image_meanings[listed], predictions.images.sizes[own[listed]])
    if truth.normalized or predictions.normalized:
        needed = image_meanings if predictions.normalized else image_meanings[:0]
        if truth.normalized:
            needed = np.append(needed, look_up(truth.image_keys.values, images.positions))
        unsized = np.isnan(images.sizes).any(axis=1)
        if len(missing := np.intersect1d(needed, unsized.nonzero()[0])):
            images, settings = _without_sizes(truth, predictions, images, missing, settings)
    return Stage(
        truth,
        images,
        classes,
        image_meanings,
        class_meanings,
        fitted(settings, images, classes),
        findings,
    )


def fitted(settings: Settings, images: Images, classes: Classes) -> Settings:
    """Checks the classes and images that the settings name."""
    with located("iou"):
        for name, _ in settings.protocol.class_iou:
            classes.find(name)
    if settings.ignore_regions is None:
        return settings
    return settings.replace(ignore_regions=settings.ignore_regions.paired(images, classes))


def _with_sizes(images: Images, positions: Indices, sizes: Floats) -> Images:
    filled = images.sizes.copy()
    filled[positions] = np.where(np.isnan(filled[positions]), sizes, filled[positions])
    return images.resized(filled)


def _without_sizes(
    truth: Truth, predictions: Predictions, images: Images, missing: Indices, settings: Settings
) -> tuple[Images, Settings]:
    """Two normalised sides can be compared, but not sorted into size ranges."""
    protocol = settings.protocol
    in_pixels = [side.source for side in (truth, predictions) if len(side) and not side.normalized]
    if PIXELS[protocol.pixels].pad:
        in_pixels.append("the protocol")
    if settings.ignore_regions is not None:
        in_pixels.append(settings.ignore_regions.source)
    if in_pixels:
        source = (truth if truth.normalized else predictions).source
        raise InputError(
            f"{source}: the boxes are normalised and {in_pixels[0]} works in pixels, but the size "
            f"of {counted(len(missing), 'image')} is unknown, such as {images.ids[missing[0]]!r}; "
            "give a folder of images or a table of sizes with image_sizes= (--image-sizes)"
        )
    nominal = _with_sizes(images, missing, np.full(2, NOMINAL_SIZE))
    return nominal, settings.replace(protocol=protocol.replace(size_ranges=ANY_SIZE))
