"""`evaluate`: from whatever the user has to a result."""

from functools import partial
from typing import Any

from boxscore.checks.predictions import check_scene
from boxscore.engine.evidence import Evidence
from boxscore.engine.matching import match_scene, suppressed
from boxscore.errors import InputError, warn
from boxscore.formats.reading import Inputs, fit_memory
from boxscore.predictions import Predictions
from boxscore.protocols import Protocol
from boxscore.result import Result
from boxscore.settings import Settings
from boxscore.staging import stage
from boxscore.suppression import NMS
from boxscore.threads import thread_count
from boxscore.truth import Truth


def evaluate(
    truth: Any,
    predictions: Any,
    *,
    protocol: str | Protocol = "coco",
    geometry: str | None = None,
    iou: Any = None,
    nms: float | NMS | None = None,
    max_detections: Any = "auto",
    ignore_regions: Any = None,
    interpolation: str | int | None = None,
    size_ranges: Any = None,
    sigmas: Any = None,
    keep_boxes: bool | None = None,
    client: Any = None,
    threads: int | None = None,
    **reading: Any,
) -> Result:
    """Scores predictions against ground truth.

    Args:
        truth: A `Truth`, or anything that `read_truth` takes.
        predictions: `Predictions`, or anything that `read_predictions` takes.
        protocol: "coco", "voc07", "voc12", "yolo", "lvis", "lvis-fixed", "openimages", or a
            `Protocol`. The next options change it.
        geometry: "box" (the default), "mask" or "keypoints".
        iou: A threshold, several, or a mapping of classes to one each (0.5 for the others).
        nms: An IoU threshold or an `NMS`, for predictions from before NMS.
        max_detections: "auto" is the protocol's cap, lifted if the ground truth exceeds it.
            Otherwise a cap, rising caps, or None for no cap.
        ignore_regions: `IgnoreRegions`, or anything that it takes.
        interpolation: "101", "11", "all" or "trapezoid".
        size_ranges: A mapping of names to the least and greatest area.
        sigmas: The OKS spread of each keypoint.
        keep_boxes: False streams files through bounded memory, and gives up the diagnoses that
            need boxes. By default that is done for more than 1 GB of files.
        client: A Dask client to spread the files over.
        threads: By default the cores that this process may use, up to OMP_NUM_THREADS.
        **reading: The options of `read_predictions`; and `truth_format`, `truth_box_format`,
            `split`, `image_labels` and `hierarchy` for `read_truth`.
    """
    settings = Settings.from_options(
        protocol, geometry, iou, nms, max_detections, ignore_regions, interpolation, size_ranges,
        sigmas,
    )  # fmt: skip
    threads = thread_count(threads)
    inputs = Inputs(settings.protocol.geometry, threads, **reading)
    truth = inputs.truth(truth)
    shards = inputs.shards(predictions)
    if client is not None and not shards:
        raise InputError("client: a cluster reads predictions from files; give their paths")
    if shards and keep_boxes is None:
        keep_boxes = client is None and fit_memory(shards)
    if shards and (client is not None or not keep_boxes):
        from boxscore.scale.parts import evaluate_in_parts

        result = evaluate_in_parts(truth, shards, inputs, settings, bool(keep_boxes), client)
    else:
        predictions = inputs.predictions(shards or predictions)
        result = evaluate_loaded(truth, predictions, settings, keep_boxes is not False, threads)
    warn(result.warnings)
    return result


def split_options(options: dict[str, Any]) -> tuple[Settings, Inputs]:
    """Sorts keywords of `evaluate` into those that say what to compute and how to read."""
    reading = {name: value for name, value in options.items() if name in Inputs._fields[2:]}
    rules = {name: value for name, value in options.items() if name not in (*reading, "threads")}
    settings = Settings.from_options(**rules)
    return settings, Inputs(
        settings.protocol.geometry, thread_count(options.get("threads")), **reading
    )


def evaluate_loaded(
    truth: Truth, predictions: Predictions, settings: Settings, keep_boxes: bool, threads: int
) -> Result:
    staged = stage(truth, predictions, settings)
    settings, images = staged.settings, staged.images
    scene = suppressed(staged.scene(predictions, threads), settings, threads)
    outcomes = match_scene(scene, settings, True, threads)
    findings = check_scene(
        truth, scene, outcomes, images.sizes, settings.protocol, settings.nms is not None, threads
    )
    evidence = partial(Evidence.of, scene, outcomes, predictions, threads) if keep_boxes else None
    result = Result(outcomes, images, staged.classes, settings, evidence, threads)
    result.note([*findings, *staged.findings], predictions.source)
    return result
