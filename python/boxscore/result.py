"""The outcome of an evaluation: its figures, and the way to every analysis of it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore.arrays import Array, Floats, Indices, ratio
from boxscore.catalog import Classes, Images
from boxscore.checks.outcomes import check_cap, check_outcomes
from boxscore.engine.accumulation import objects_exceed, past_level, with_dataset_caps
from boxscore.engine.evidence import Evidence
from boxscore.engine.figures import Figures, counted_level, named_ranges, named_thresholds
from boxscore.engine.matching import thresholds_of
from boxscore.engine.outcomes import Outcomes
from boxscore.errors import InputError, counted, number
from boxscore.output import PathLike
from boxscore.settings import Settings
from boxscore.table import Shown, Table, texts
from boxscore.text import printable

if TYPE_CHECKING:
    from boxscore.analysis.calibration import Calibration
    from boxscore.analysis.confusion import Confusion
    from boxscore.analysis.curve import Curve
    from boxscore.analysis.deployment import Deployment
    from boxscore.analysis.errors import Errors


class Result(Shown):
    """`metrics` has the protocol's figures by name; one is -1 if no object falls under it.

    An analysis takes `iou`, one of the evaluated thresholds (by default 0.5, or else the lowest),
    and may take `threshold`, the least score to keep (by default that of the best pooled F1).
    """

    def __init__(
        self,
        outcomes: Outcomes,
        images: Images,
        classes: Classes,
        settings: Settings,
        evidence: Callable[[], Evidence] | None,
        threads: int,
    ) -> None:
        protocol = settings.protocol
        if protocol.cap_per == "dataset":
            outcomes = with_dataset_caps(outcomes, protocol.max_detections, len(classes), threads)
        self.cap_lifted = bool(
            settings.lifts_cap
            and protocol.cap is not None
            and objects_exceed(outcomes, protocol.cap, protocol.cap_per)
        )
        self.protocol = protocol.replace(uncapped=True) if self.cap_lifted else protocol
        self.outcomes, self.images, self.classes = outcomes, images, classes
        self.settings, self.threads = settings, threads
        self.figures = Figures(outcomes, classes, self.protocol, threads)
        self.metrics = self.figures.metrics()
        self.dropped = past_level(outcomes, counted_level(self.protocol))
        self.warnings: list[str] = []
        self._evidence = evidence
        self._rankings: dict[int, tuple[Indices, Indices]] = {}
        self._verdicts: tuple[Any, Array] = (None, np.zeros(0))

    def note(self, findings: Iterable[str], source: str) -> None:
        """Records what the checks found in the input, and adds what the outcomes show."""
        level, cap = counted_level(self.protocol), self.protocol.cap or 0
        option = "max_detections= (--max-detections)"
        findings = [
            *findings,
            *check_outcomes(self.outcomes, self.images.ids, source),
            *check_cap(self.outcomes, level, self.dropped, cap, source, option),
        ]
        self.warnings = list(dict.fromkeys(map(printable, findings)))

    @property
    def map(self) -> float:
        return self.metrics["AP"]

    @property
    def map50(self) -> float:
        """-1 if IoU 0.5 was not evaluated."""
        return self.metrics.get("AP50", -1.0)

    @property
    def map75(self) -> float:
        """-1 if IoU 0.75 was not evaluated."""
        return self.metrics.get("AP75", -1.0)

    @property
    def stats(self) -> Floats:
        """The metrics in order: under COCO, `COCOeval.stats`."""
        return np.array(list(self.metrics.values()))

    @cached_property
    def per_class(self) -> Table:
        """A figure is NaN for a class without objects."""
        figures, protocol = self.figures, self.protocol
        objects, ap = figures.totals.objects[:, 0], figures.class_ap()
        columns = {
            "name": texts(self.classes.names),
            "id": texts(self.classes.ids),
            "objects": objects,
            "predictions": figures.totals.predictions,
        }
        if protocol.class_iou:
            columns["IoU"] = thresholds_of(protocol, self.classes)
        columns["AP"] = ap.mean(axis=1)
        columns |= {f"AP{suffix}": ap[:, at] for suffix, at in named_thresholds(protocol).items()}
        for suffix, size_range in named_ranges(protocol).items():
            columns[f"AP{suffix}"] = figures.class_ap(size_range).mean(axis=1)
        columns["AR"] = ratio(figures.totals.hits[:, :, 0, -1].mean(axis=0), objects)
        return Table(columns)

    def describe(self) -> list[str]:
        """What was evaluated, and how."""
        objects = int(self.figures.totals.objects[:, 0].sum())
        sizes = [
            counted(len(self.images), "image"),
            counted(len(self.classes), "class", "classes"),
            counted(objects, "object"),
            counted(len(self.outcomes.scores), "prediction"),
        ]
        lines = [str(self.protocol), ", ".join(sizes)]
        if self.settings.nms is not None:
            lines[1] += f" after {self.settings.nms}"
        if (regions := self.settings.ignore_regions) is not None:
            lines.append(f"{counted(len(regions.records), 'ignore region')}, by {regions.rule}.")
        if self.cap_lifted:
            cap = self.settings.protocol.cap
            lines.append(f"The cap of {cap} was lifted, because the ground truth exceeds it.")
        if self.dropped:
            lines.append(f"The cap dropped {counted(self.dropped, 'prediction')}.")
        return lines

    def summary(self) -> Table:
        return Table({name: [v if v >= 0 else np.nan] for name, v in self.metrics.items()})

    def tables(self) -> list[Table]:
        return [self.summary(), self.per_class]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rankings": {}, "_verdicts": (None, None)}

    def to_dict(self) -> dict[str, Any]:
        applied = {"cap_lifted": self.cap_lifted, "dropped": self.dropped}
        applied |= {"nms": self.settings.describe()["nms"]}
        return {
            "metrics": self.metrics,
            "per_class": list(self.per_class),
            "protocol": self.protocol.to_dict() | applied,
            "warnings": self.warnings,
        }

    # What the analyses read.

    @property
    def has_boxes(self) -> bool:
        return self._evidence is not None

    @cached_property
    def evidence(self) -> Evidence:
        if self._evidence is None:
            raise InputError(
                "this needs the boxes, which were not kept; evaluate with keep_boxes=True"
            )
        return self._evidence()

    def ranking(self, pooled: bool = False) -> tuple[Indices, Indices]:
        """See `Outcomes.ranking`."""
        count = 1 if pooled else len(self.classes)
        if count not in self._rankings:
            self._rankings[count] = self.outcomes.ranking(count, self.threads)
        return self._rankings[count]

    def verdicts(self, threshold: int, size_range: int = 0) -> Array:
        """Of every prediction, whatever the cap. See `Outcomes.verdicts`."""
        if self._verdicts[0] != (threshold, size_range):
            self._verdicts = (threshold, size_range), self.outcomes.verdicts(threshold, size_range)
        return self._verdicts[1]

    def threshold_or_best(self, threshold: float | None, iou: float | None) -> float:
        if threshold is None:
            return self.curve(iou=iou).best_f().threshold
        return number("threshold", threshold)

    def threshold_number(self, iou: float | None) -> int:
        """The position of an evaluated IoU threshold."""
        thresholds = np.array(self.protocol.iou)
        if self.protocol.class_iou:
            thresholds = thresholds_of(self.protocol, self.classes)
        near: Array = np.abs(thresholds - (0.5 if iou is None else iou)) < 1e-6
        if iou is not None and not near.any():
            raise InputError(
                f"IoU {iou} was not evaluated ({self.protocol.iou_text}); evaluate with iou={iou}"
            )
        return 0 if self.protocol.class_iou else int(near.argmax())

    def iou_text(self, threshold: int) -> str:
        protocol = self.protocol
        return (
            protocol.iou_text
            if protocol.class_iou
            else f"{protocol.measure} {protocol.iou[threshold]:.3g}"
        )

    # The analyses.

    def curve(self, name: Any = None, *, iou: float | None = None, size: str = "all") -> "Curve":
        """The precision-recall curve of a class, by name or id, or of all classes pooled."""
        from boxscore.analysis.curve import Curve

        return Curve(self, None if name is None else self.classes.find(name), iou, size)

    def operating_points(self, *, iou: float | None = None, **target: Any) -> Table:
        """A point for all classes pooled and one for each class, by one of `recall=`,
        `precision=`, `threshold=`, `beta=`, `knee=True`, or `miss=` and `false_alarm=`."""
        from boxscore.analysis.deployment import operating_points

        return operating_points(self, iou, target)

    def min_cost(self, miss: Any, false_alarm: Any, **options: Any) -> "Deployment":
        """The threshold, or with `per_class=True` the thresholds, of least cost.

        A price is a number, or a mapping by class. See `analysis.deployment.min_cost`.
        """
        from boxscore.analysis.deployment import min_cost

        return min_cost(self, miss, false_alarm, **options)

    def intervals(self, *, replicates: int = 1000, level: float = 0.95, seed: int = 0) -> Table:
        """Bootstrap intervals, over images, for AP and for AP at the named thresholds."""
        from boxscore.analysis.bootstrap import ap_intervals

        return ap_intervals(self, replicates, level, seed)

    def require(self, *requirements: str, baseline: Any = None) -> Table:
        """Checks requirements such as "AP50>=0.7". See `analysis.requirements`."""
        from boxscore.analysis.requirements import check_requirements

        return check_requirements(self, requirements, baseline)

    def errors(self, *, iou: float | None = None, background_iou: float = 0.1) -> "Errors":
        """TIDE's six kinds of error, with the AP that each costs."""
        from boxscore.analysis.errors import Errors

        return Errors(self, iou, background_iou)

    def confusion(self, *, iou: float | None = None, threshold: float | None = None) -> "Confusion":
        from boxscore.analysis.confusion import Confusion

        return Confusion(self, iou, threshold)

    def calibration(
        self, name: Any = None, *, iou: float | None = None, bins: int = 10, min_score: float = 0.0
    ) -> "Calibration":
        from boxscore.analysis.calibration import Calibration

        return Calibration(self.curve(name, iou=iou), bins, min_score)

    def per_image(self, *, iou: float | None = None, threshold: float | None = None) -> Table:
        from boxscore.analysis.listings import per_image

        return per_image(self, iou, threshold)

    def worst_images(self, count: int = 10, **options: Any) -> Table:
        """The rows of `per_image` with the most misses and false alarms."""
        table = self.per_image(**options).sorted_by("mistakes", descending=True)[:count]
        worst: Table = table[table["mistakes"] > 0]
        return worst

    def per_prediction(self, *, iou: float | None = None) -> Table:
        from boxscore.analysis.listings import per_prediction

        return per_prediction(self, iou)

    def label_errors(self, *, iou: float | None = None, threshold: float | None = None) -> Table:
        """Confident predictions that disagree with the labels, most confident first."""
        from boxscore.analysis.listings import label_errors

        return label_errors(self, iou, threshold)

    def subset(self, image_ids: Iterable[Any]) -> "Result":
        """The result on some of the images, without matching again."""
        from boxscore.analysis.slices import subset

        return subset(self, image_ids)

    def slices(self, groups: Mapping[Any, Any] | Callable[[Any], Any], **options: Any) -> Table:
        """Figures for each group of images.

        `groups` maps a group to its images, or an image to its group, by id or file name. A
        function gets each file name (the id, where there are no names) and returns the group.
        """
        from boxscore.analysis.slices import slices

        return slices(self, groups, **options)

    def plot(self, ax: Any = None, *, iou: float | None = None) -> Any:
        """The precision-recall curve of each class."""
        from boxscore.report.curve_plots import plot_classes

        return plot_classes(self, ax, iou)

    def plot_ap(self, ax: Any = None) -> Any:
        """The AP of each class."""
        from boxscore.report.diagnosis_plots import plot_class_ap

        return plot_class_ap(self, ax)

    def report(self, path: PathLike, **options: Any) -> None:
        """Writes one HTML file that works offline. See `boxscore.report.page.write_report`."""
        from boxscore.report.page import write_report

        write_report({options.pop("name", "model"): self}, path, **options)

    def save(self, path: PathLike) -> None:
        from boxscore.scale.storage import save_result

        save_result(self, path)

    @staticmethod
    def load(path: PathLike, *, threads: int | None = None) -> "Result":
        from boxscore.scale.storage import load_result

        return load_result(path, threads)
