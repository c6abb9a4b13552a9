"""The flags that the commands share, and the keywords that they stand for."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from boxscore.formats.reading import Inputs
from boxscore.formats.shards import FORMATS
from boxscore.interpolation import INTERPOLATIONS
from boxscore.protocols import STANDARD
from boxscore.regions import IgnoreRegions
from boxscore.shapes import BOX_FORMATS
from boxscore.suppression import NMS


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def numbers_or_named(text: str) -> Any:
    """0.5, or 0.5,0.75, or car=0.7,person=0.5."""
    if "=" not in text:
        return numbers(text) if "," in text else float(text)
    return {
        name.strip(): float(value)
        for name, _, value in (part.rpartition("=") for part in text.split(","))
    }


def caps(text: str) -> Any:
    if text.lower() in ("auto", "none"):
        return "auto" if text.lower() == "auto" else None
    return [int(part) for part in text.split(",")] if "," in text else int(text)


def column_roles(text: str) -> Any:
    parts = [part.strip() for part in text.split(",")]
    if "=" in text and not all("=" in part for part in parts):
        raise ArgumentTypeError("expected a role for each column, or role=name for some")
    return dict(part.split("=", 1) for part in parts) if "=" in text else parts


def image_sizes(text: str) -> Any:
    width, _, height = text.lower().partition("x")
    return (int(width), int(height)) if width.isdecimal() and height.isdecimal() else text


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading", "A flag that starts with --truth is for the truth."
    )
    for prefix in ("--", "--truth-"):
        group.add_argument(
            f"{prefix}format",
            choices=FORMATS,
            metavar="F",
            help=f"one of {', '.join(FORMATS)}" if prefix == "--" else None,
        )
        group.add_argument(f"{prefix}box-format", choices=BOX_FORMATS)
        group.add_argument(
            f"{prefix}normalized",
            action="store_const",
            const=True,
            help="boxes are shares of the image's size",
        )
        group.add_argument(
            f"{prefix}pixels",
            dest=f"{prefix[2:].replace('-', '_')}normalized",
            action="store_const",
            const=False,
            help="they are not",
        )
        group.add_argument(
            f"{prefix}columns",
            type=column_roles,
            metavar="ROLES",
            help="image_id,label,... or score=conf,...",
        )
        group.add_argument(
            f"{prefix}names", metavar="FILE", help="class names in order, or a data.yaml"
        )
    group.add_argument(
        "--class-offset", type=int, metavar="N", help="added to the predicted class numbers"
    )
    group.add_argument(
        "--image-sizes",
        type=image_sizes,
        metavar="WHERE",
        help="a folder of images, a CSV file, or 640x480",
    )
    group.add_argument("--split", help="of a YOLO or VOC data set")
    group.add_argument("--image-labels", metavar="CSV", help="Open Images' verified labels")
    group.add_argument("--hierarchy", metavar="JSON", help="Open Images' class hierarchy")
    group.add_argument("--threads", type=int, metavar="N")


def add_rules(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("rules")
    group.add_argument(
        "--protocol",
        type=str.lower,
        choices=STANDARD,
        default="coco",
        metavar="P",
        help=", ".join(STANDARD),
    )
    group.add_argument("--geometry", choices=("box", "mask", "keypoints"))
    group.add_argument(
        "--iou", type=numbers_or_named, metavar="T", help="0.5, or 0.5,0.75, or car=0.7,person=0.5"
    )
    group.add_argument("--interpolation", choices=INTERPOLATIONS)
    group.add_argument(
        "--max-detections",
        type=caps,
        default="auto",
        metavar="N",
        help="auto, none, 300 or 1,10,300",
    )
    group.add_argument(
        "--sigmas", type=numbers, metavar="S,...", help="the OKS spread of each keypoint"
    )
    group.add_argument("--ignore-regions", metavar="JSON")
    group.add_argument(
        "--ignore-coverage",
        type=float,
        metavar="SHARE",
        help="excuse by covered share, not by centre",
    )
    group = parser.add_argument_group("NMS, for raw predictions")
    group.add_argument(
        "--nms", type=float, metavar="T", help="the IoU above which a box is suppressed"
    )
    group.add_argument("--min-score", type=float, metavar="S")
    group.add_argument("--max-per-image", type=int, metavar="N")
    group.add_argument("--class-agnostic", action="store_const", const=True)
    group.add_argument("--soft-nms", dest="method", choices=("linear", "gaussian"))
    group.add_argument("--sigma", type=float, help="of Gaussian Soft-NMS")
    add_reading(parser)


def add_target(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the operating point", "By default that of the best F1.")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument(
        "--recall", type=float, metavar="R", help="the best precision that reaches it"
    )
    choice.add_argument(
        "--precision", type=float, metavar="P", help="the best recall that reaches it"
    )
    choice.add_argument("--threshold", type=float, metavar="S", help="a given threshold")
    choice.add_argument("--beta", type=float, metavar="B", help="the best F-beta")
    choice.add_argument("--knee", action="store_const", const=True)
    choice.add_argument(
        "--miss",
        type=numbers_or_named,
        metavar="PRICE",
        help="least cost: 200, or person=500,*=100",
    )
    group.add_argument("--false-alarm", type=numbers_or_named, metavar="PRICE")
    group.add_argument("--images-per-day", type=float, metavar="N")
    group.add_argument(
        "--against", type=float, metavar="S", help="a threshold to give the saving against"
    )


def _given(arguments: Namespace, names: Any) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def target_of(arguments: Namespace) -> dict[str, Any]:
    names = "recall precision threshold beta knee miss false_alarm images_per_day against"
    return _given(arguments, names.split())


def reading_of(arguments: Namespace) -> dict[str, Any]:
    return _given(arguments, Inputs._fields[1:])


def options_of(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `evaluate`."""
    options = _given(arguments, ("protocol", "geometry", "iou", "interpolation", "sigmas"))
    nms = _given(
        arguments, ("nms", "min_score", "max_per_image", "class_agnostic", "method", "sigma")
    )
    if nms:
        suppresses = nms.keys() & {"class_agnostic", "method", "sigma"}
        options["nms"] = NMS(nms.pop("nms", NMS.iou if suppresses else 1.0), **nms)
    if arguments.ignore_regions:
        share = arguments.ignore_coverage
        rule = () if share is None else ("coverage", share)
        options["ignore_regions"] = IgnoreRegions(arguments.ignore_regions, *rule)
    return {**options, "max_detections": arguments.max_detections, **reading_of(arguments)}
