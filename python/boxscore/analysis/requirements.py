"""Requirements such as `AP50>=0.7`, `person:precision@recall0.8>=0.6` or `AP>=baseline-0.01`."""

import math
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from boxscore.analysis.deployment import chosen_or_reason
from boxscore.errors import InputError, located
from boxscore.result import Result
from boxscore.table import Table

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
REQUIREMENT = re.compile(
    rf"(?:(?P<name>.+):)?\s*(?P<figure>\w+)(?:\s*@\s*(?P<target>recall|precision|threshold)\s*=?\s*(?P<at>{NUMBER}))?"
    rf"\s*(?P<sign>[<>]=?)\s*(?:(?P<limit>{NUMBER})|baseline\s*(?:(?P<shift>[-+])\s*(?P<margin>{NUMBER}))?)",
    re.IGNORECASE,
)
SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
POINT_FIGURES = ("precision", "recall", "f1", "false_alarms", "tp", "fp", "fn")


class Requirement(NamedTuple):
    text: str
    name: str | None  # of the class
    figure: str
    target: dict[str, float]
    sign: str
    limit: float
    from_baseline: bool

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        found = REQUIREMENT.fullmatch(text.strip()) if len(text) < 1000 else None
        if found is None or (found["target"] and found["figure"].lower() not in POINT_FIGURES):
            raise InputError(
                f"cannot read the requirement {text!r}; write it as AP50>=0.7, "
                "person:precision@recall0.8>=0.6 or AP>=baseline-0.01"
            )
        target = {found["target"].lower(): float(found["at"])} if found["target"] else {}
        limit = float(found["limit"] or found["margin"] or 0) * (-1 if found["shift"] == "-" else 1)
        return cls(
            text, found["name"], found["figure"], target, found["sign"], limit, not found["limit"]
        )

    def measure(self, model: Any, iou: float | None) -> tuple[float, str]:
        """NaN and the reason, if the figure is undefined. `model` may be `Result.to_dict()`."""
        figure = {"map": "ap", "map50": "ap50", "map75": "ap75"}.get(
            self.figure.lower(), self.figure.lower()
        )
        if figure in POINT_FIGURES:
            if not isinstance(model, Result):
                raise InputError("an operating point needs a saved result as the baseline")
            point = chosen_or_reason(model.curve(self.name, iou=iou), self.target)
            if isinstance(point, str):
                return math.nan, point
            return getattr(point, figure), f"at threshold {point.threshold_text}"
        figures = {
            name.lower(): value
            for name, value in _figures(model, self.name).items()
            if name not in ("name", "id")
        }
        if figure not in figures:
            raise InputError(
                f"there is no figure {self.figure}; there are "
                f"{', '.join([*figures, *POINT_FIGURES])}"
            )
        value = figures[figure]
        return (
            (value, "") if value is not None and value >= 0 else (math.nan, "there are no objects")
        )


def _figures(model: Any, name: str | None) -> Mapping[str, Any]:
    if isinstance(model, Result):
        return model.metrics if name is None else model.per_class[model.classes.find(name)]
    try:
        return dict(
            model["metrics"]
            if name is None
            else next(r for r in model["per_class"] if r["name"] == name)
        )
    except (KeyError, TypeError, ValueError, StopIteration):
        raise InputError(
            f"the baseline has no figures for {name or 'the whole data set'}"
        ) from None


def check_requirements(
    result: Result, texts: Iterable[str], baseline: Any = None, iou: float | None = None
) -> Table:
    """A figure that is undefined or out of reach fails."""
    rows = []
    for requirement in map(Requirement.parse, texts):
        with located(requirement.text):
            (value, note), limit = requirement.measure(result, iou), requirement.limit
            if requirement.from_baseline:
                if baseline is None:
                    raise InputError("there is no baseline; give one with baseline= (--baseline)")
                limit += requirement.measure(baseline, iou)[0]
        passed = bool(SIGNS[requirement.sign](value, limit))
        rows.append(
            {
                "requirement": requirement.text,
                "value": float(value),
                "limit": limit,
                "passed": passed,
                "note": note,
            }
        )
    return Table.from_rows(rows, spelled={"passed": {True: "PASS", False: "FAIL"}})
