"""Inputs that trip other evaluators. cases/README.md describes the files."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import boxscore

CASES = sorted(path for path in (Path(__file__).parents[1] / "cases").iterdir() if path.is_dir())


def inputs(case):
    params = (
        json.loads((case / "params.json").read_text()) if (case / "params.json").exists() else {}
    )
    results = str(case / "dt.json")
    if params.pop("_results_as_numpy", False):
        types = {
            "image_id": np.int64,
            "category_id": np.int64,
            "score": np.float32,
            "bbox": np.float32,
        }
        results = [
            {n: types[n](v) for n, v in r.items()} for r in json.loads(Path(results).read_text())
        ]
    if params.pop("_iouThrs_as_array", False):
        params["iouThrs"] = np.array(params["iouThrs"])
    return str(case / "gt.json"), results, params.pop("iouType", "bbox"), params


def drop_in(case, with_dicts=False):
    path, results, kind, params = inputs(case)
    truth = boxscore.COCO(path)
    found = truth.loadRes(results)
    if with_dicts:
        assert truth.anns is not found.anns
    evaluator = boxscore.COCOeval(truth, found, kind)
    vars(evaluator.params).update(params)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats


def through_dicts(case):
    return drop_in(case, with_dicts=True)


def native(case):
    path, results, kind, params = inputs(case)
    options = {"iou": params.get("iouThrs"), "max_detections": params.get("maxDets", "auto")}
    metrics = boxscore.evaluate(path, results, geometry=kind, **options).metrics
    return [value for name, value in metrics.items() if name != "AP25"]


@pytest.mark.parametrize("route", [drop_in, through_dicts, native])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, route):
    expected = json.loads((case / "expect.json").read_text())
    if "error_mentions" in expected:
        with pytest.raises(boxscore.InputError) as raised:
            route(case)
        message = str(raised.value).replace(str(case), "").lower()
        assert all(word.lower() in message for word in expected["error_mentions"]), message
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.testing.assert_allclose(route(case), expected["stats"], rtol=0, atol=1e-12)
    messages = [str(warning.message).replace(str(case), "").lower() for warning in caught]
    words = expected.get("warning_mentions")
    if words is None:
        assert not messages
    elif (route, case.name) != (through_dicts, "orphan-annotation") or messages:
        assert any(all(word in message for word in words) for message in messages), messages
