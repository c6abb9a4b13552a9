"""What each command does. It returns what to print, and whether all requirements held."""

import os
from argparse import Namespace
from functools import partial
from typing import Any, NamedTuple

from boxscore.cli.options import options_of, reading_of, target_of
from boxscore.cli.sources import baseline_of, models_of, result_of
from boxscore.errors import InputError
from boxscore.result import Result
from boxscore.table import Table
from boxscore.text import printable


class Answer(NamedTuple):
    parts: list[Any]  # text and tables, for people
    data: dict[str, Any]  # for --json
    passed: bool = True


def _analysed_iou(arguments: Namespace) -> float | None:
    return arguments.iou if isinstance(arguments.iou, float) else None


def _save_plot(plot: Any, path: str | None, size: tuple[float, float]) -> None:
    if path is not None:
        from boxscore.report.pictures import save_plot

        save_plot(plot, path, size)


def _requirements(arguments: Namespace) -> list[str]:
    """Read before the evaluation, so that a typing mistake costs no time."""
    texts = list(arguments.require)
    if arguments.baseline and not any("baseline" in text for text in texts):
        texts.append(f"AP>=baseline-{arguments.max_drop:g}")
    if texts:
        from boxscore.analysis.requirements import Requirement

        list(map(Requirement.parse, texts))
    return texts


def _concluded(result: Result, answer: Answer, require: list[str], arguments: Namespace) -> Answer:
    """Checks the requirements and writes the files."""
    iou, baseline = _analysed_iou(arguments), baseline_of(arguments)
    if require:
        from boxscore.analysis.requirements import check_requirements

        checks = check_requirements(result, require, baseline, iou)
        passed = answer.passed and bool(checks["passed"].all())
        answer = Answer(
            [*answer.parts, checks], answer.data | {"requirements": list(checks)}, passed
        )
    if arguments.report:
        options = {"images": arguments.images, "require": require, "baseline": baseline, "iou": iou}
        result.report(arguments.report, **options, **target_of(arguments))
    if arguments.save:
        result.save(arguments.save)
    return answer


def run_eval(arguments: Namespace) -> Answer:
    require = _requirements(arguments)
    result = result_of(arguments.truth, arguments.predictions, arguments)
    _save_plot(partial(result.plot, iou=_analysed_iou(arguments)), arguments.plot, (7.6, 5.2))
    return _concluded(result, Answer([result], result.to_dict()), require, arguments)


def run_threshold(arguments: Namespace) -> Answer:
    from boxscore.analysis.deployment import chosen_or_reason

    require, target, iou = _requirements(arguments), target_of(arguments), _analysed_iou(arguments)
    result = result_of(arguments.truth, arguments.predictions, arguments)
    curve = result.curve(arguments.name, iou=iou)
    point, is_priced = chosen_or_reason(curve, target), "miss" in target
    if is_priced and arguments.name is None:
        point = result.min_cost(per_class=arguments.per_class, iou=iou, **target)
    if isinstance(point, str):
        lines, data, points = [f"{point.capitalize()}."], None, []
    else:
        lines, data, points = point.describe(), point.to_dict(), [point]
    table = Table({})
    if arguments.name is None and is_priced:
        table = point.table  # type: ignore[union-attr]
    elif arguments.name is None:
        shared = points and not arguments.per_class
        table = result.operating_points(
            iou=iou, **({"threshold": points[0].threshold} if shared else target)
        )[1:]
    plot = (
        partial(curve.plot_cost, arguments.miss, arguments.false_alarm)
        if is_priced
        else partial(curve.plot, points=points)
    )
    _save_plot(plot, arguments.plot, (5.6, 5.2))
    if arguments.per_class and not is_priced:
        table.title += ", with a threshold for each class"
    text = "\n".join(map(printable, [f"{curve.name}, {result.iou_text(curve.lane[0])}", *lines]))
    found = {
        "point": data,
        "summary": lines,
        "per_class": list(table),
        "protocol": result.to_dict()["protocol"],
    }
    return _concluded(result, Answer([text, table], found, bool(points)), require, arguments)


def run_compare(arguments: Namespace) -> Answer:
    from boxscore.analysis.comparison import compare
    from boxscore.analysis.requirements import check_requirements

    iou, require = _analysed_iou(arguments), arguments.require
    options = {name: getattr(arguments, name) for name in ("recalls", "replicates", "seed")}
    comparison = compare(models_of(arguments), iou=iou, **options)
    baseline = next(iter(comparison.results.values()))
    checks = {
        name: check_requirements(result, require, baseline, iou)
        for name, result in comparison.results.items()
    }
    table = Table.from_rows(
        [{"model": name, **row} for name, own in checks.items() for row in own],
        spelled=checks[comparison.best].spelled,
    )
    _save_plot(comparison.plot, arguments.plot, (5.2, 5.2))
    if arguments.report:
        comparison.report(
            arguments.report,
            images=arguments.images,
            require=require,
            baseline=baseline,
            **target_of(arguments),
        )
    return Answer(
        [comparison, table],
        comparison.to_dict() | {"requirements": list(table)},
        all(row["passed"] for row in table),
    )


def run_sweep(arguments: Namespace) -> Answer:
    from boxscore.analysis.sweep import IOUS, sweep_nms

    options = {
        "min_scores": arguments.min_scores,
        "metric": arguments.metric,
        **options_of(arguments),
    }
    sweep = sweep_nms(arguments.truth, arguments.predictions, arguments.ious or IOUS, **options)
    _save_plot(sweep.plot, arguments.plot, (6, 4.2))
    return Answer([sweep], sweep.to_dict())


def run_check(arguments: Namespace) -> Answer:
    from boxscore.analysis.census import Census
    from boxscore.evaluation import evaluate

    result = evaluate(arguments.truth, arguments.predictions or [], **options_of(arguments))
    census = Census(result)
    verdict = "No likely mistake was found." * (not result.warnings)
    return Answer([census, *result.warnings, verdict], census.to_dict())


def run_convert(arguments: Namespace) -> Answer:
    from boxscore.formats.reading import Inputs
    from boxscore.formats.writing import write
    from boxscore.threads import thread_count

    reading = reading_of(arguments)
    are_predictions = arguments.predictions or arguments.truth
    if not are_predictions:  # the only side takes the flags of either
        reading = {
            f"truth_{n}" if f"truth_{n}" in Inputs._fields else n: v for n, v in reading.items()
        }
    inputs = Inputs(None, thread_count(reading.pop("threads", None)), **reading)
    read = (
        inputs.predictions(arguments.source) if are_predictions else inputs.truth(arguments.source)
    )
    write(read, arguments.output, truth=arguments.truth and inputs.truth(arguments.truth))
    return Answer(
        [f"Wrote {len(read):,} rows to {printable(arguments.output)}"], {"rows": len(read)}
    )


def require_distinct_files(arguments: Namespace) -> None:
    """An output may not take the place of an input."""
    given = vars(arguments)
    inputs = [
        given.get(name) for name in ("truth", "predictions", "source", "ignore_regions", "names")
    ]
    inputs += [path for text in given.get("paths", ()) for path in (text, text.partition("=")[2])]
    read = {os.path.realpath(path) for path in inputs if isinstance(path, str)}
    for name in ("output", "report", "save", "plot"):
        if given.get(name) and os.path.realpath(given[name]) in read:
            raise InputError(f"{given[name]}: this is an input; choose another name for the output")
