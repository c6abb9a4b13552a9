"""From the paths on a command line to results."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boxscore.cli.options import options_of
from boxscore.errors import InputError
from boxscore.evaluation import evaluate
from boxscore.formats.files import load_json, suffix_of
from boxscore.result import Result


def is_saved(path: str) -> bool:
    if suffix_of(path) == "json" or not os.path.isfile(path):
        return False  # spares the usual case an import
    from boxscore.scale import archive

    return archive.is_saved(path)


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'boxscore[dask]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: {error}") from None
    with client:
        yield client


def result_of(truth: str | None, predictions: str | None, arguments: Namespace) -> Result:
    """Either path may be that of a saved result."""
    last = predictions or truth or ""
    if is_saved(last):
        rules = {
            name: value
            for name, value in options_of(arguments).items()
            if name not in ("iou", "threads")
        }
        if rules != {"protocol": "coco", "max_detections": "auto"} and truth in (None, last):
            raise InputError(f"{last}: a saved result keeps the rules that it was evaluated under")
        return Result.load(last, threads=arguments.threads)
    if truth is None or predictions is None:
        raise InputError(f"{last}: expected ground truth and predictions, or a saved result")
    keep_boxes = getattr(arguments, "keep_boxes", None)
    with _cluster(getattr(arguments, "scheduler", None)) as client:
        return evaluate(
            truth, predictions, keep_boxes=keep_boxes, client=client, **options_of(arguments)
        )


def baseline_of(arguments: Namespace) -> Any:
    """A saved result, the output of --json, or other predictions for the same truth."""
    path = arguments.baseline
    if path is not None and os.path.isfile(path):
        with open(path, "rb") as file:
            if b'"metrics"' in file.read(32):
                return load_json(path)
    return path and result_of(arguments.truth if arguments.predictions else None, path, arguments)


def models_of(arguments: Namespace) -> dict[str, Result]:
    """The first path is the truth, unless all are saved results."""
    pairs = [
        text.split("=", 1) if "=" in text and not os.path.exists(text) else ["", text]
        for text in arguments.paths
    ]
    truth = None if is_saved(pairs[0][1]) else pairs.pop(0)[1]
    stems = [os.path.splitext(os.path.basename(path.rstrip("/\\")))[0] for _, path in pairs]
    names = [
        name or (stem if stems.count(stem) == 1 else path)
        for (name, path), stem in zip(pairs, stems, strict=True)
    ]
    if len(set(names)) < max(2, len(names)):
        raise InputError("expected two or more models with different names, as NAME=PATH or PATH")
    return {
        name: result_of(truth, path, arguments)
        for name, (_, path) in zip(names, pairs, strict=True)
    }
