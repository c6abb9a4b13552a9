"""From a scene to its outcomes."""

from typing import NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arrays import Floats
from boxscore.catalog import Classes
from boxscore.engine.geometries import similarity
from boxscore.engine.layout import Layout, layout_of
from boxscore.engine.outcomes import Outcomes
from boxscore.engine.scene import Objects, Rows, Scene
from boxscore.errors import located
from boxscore.protocols import Protocol
from boxscore.settings import Settings
from boxscore.suppression import suppress

HIGHEST_THRESHOLD = 1 - 1e-10  # COCO's, so that rounding cannot fail a perfect box


class Rules(NamedTuple):
    """Mirrors MatchRules in cpp/engine/matcher.hpp."""

    thresholds: Floats
    cap_whole_image: bool
    best_only: bool
    last_wins_ties: bool
    verified_only: bool
    drop_empty: bool
    score_floor: float

    @classmethod
    def of(cls, protocol: Protocol, thresholds: Floats) -> "Rules":
        return cls(
            np.minimum(thresholds, HIGHEST_THRESHOLD),
            protocol.cap_per == "image",
            protocol.matching == "best_only",
            protocol.iou_ties == "last",
            protocol.verified_only,
            protocol.drop_empty != "none",
            protocol.score_floor,
        )


def thresholds_of(protocol: Protocol, classes: Classes) -> Floats:
    """The protocol's thresholds, or one for each class."""
    if not protocol.class_iou:
        return np.array(protocol.iou)
    named, thresholds = zip(*protocol.class_iou, strict=True)
    return np.array([*thresholds, *protocol.iou]).take(classes.among(named), mode="clip")


def match(
    rows: Rows,
    objects: Objects,
    geometry: _core.Geometry,
    layout: Layout,
    rules: Rules,
    keep_rows: bool,
    threads: int,
) -> Outcomes:
    columns = _core.match(rows, objects, geometry, layout, rules, keep_rows, threads)
    return Outcomes(layout, **columns)


def suppressed(scene: Scene, settings: Settings, threads: int) -> Scene:
    if settings.nms is None:
        return scene
    return scene._replace(rows=suppress(scene.rows, len(scene.classes), settings.nms, threads))


def match_scene(scene: Scene, settings: Settings, keep_rows: bool, threads: int) -> Outcomes:
    """Any NMS has been done."""
    protocol, rows, objects = settings.protocol, scene.rows, scene.objects
    if settings.ignore_regions is not None:
        rows = rows._replace(excused=settings.ignore_regions.excuse(scene, threads))
    geometry = similarity(rows.shapes, objects.shapes, protocol)
    rules = Rules.of(protocol, thresholds_of(protocol, scene.classes))
    with located(scene.source):
        return match(rows, objects, geometry, layout_of(protocol), rules, keep_rows, threads)
