import math

import numpy as np
import pytest

import boxscore
from boxscore import UnreachableError
from reference import ORIGINAL, evaluator
from scenes import random_scene


def counts(truth, results, threshold, label=None):
    """From pycocotools, on the predictions that the threshold keeps."""
    objects = sum(
        not a["iscrowd"] and label in (None, a["category_id"]) for a in truth["annotations"]
    )
    kept = [record for record in results if record["score"] >= threshold]
    tp = fp = 0
    if kept:
        run = evaluator(
            ORIGINAL, truth, kept, iouThrs=np.array([0.5]), areaRng=[[0, 1e10]], maxDets=[10**6]
        )
        run.evaluate()
        for entry in (e for e in run.evalImgs if e and label in (None, e["category_id"])):
            tp += int(((entry["dtMatches"] > 0) & ~entry["dtIgnore"]).sum())
            fp += int(((entry["dtMatches"] == 0) & ~entry["dtIgnore"]).sum())
    return tp, fp, objects - tp


@pytest.mark.parametrize("seed", range(8))
def test_filtering_at_a_returned_threshold_gives_the_returned_counts(seed):
    truth, results = random_scene(seed)
    result = boxscore.evaluate(truth, results, max_detections=2)
    for label in (None, truth["annotations"][0]["category_id"]):
        curve = result.curve(label)
        points = [
            curve.best_f(),
            curve.best_f(2),
            curve.knee(),
            curve.at_threshold(0.5),
            curve.at_threshold(7),
        ]
        points += [
            curve.at_recall(curve.recall[-1] / 2),
            curve.at_precision(curve.precision.max()),
            curve.min_cost(3, 1),
        ]
        for point in points:
            for threshold in {point.threshold, float(point.threshold_text)}:
                assert (point.tp, point.fp, point.fn) == counts(truth, results, threshold, label)


@pytest.mark.parametrize("seed", range(6))
def test_the_chosen_points_are_the_best_of_all_thresholds(seed):
    truth, results = random_scene(seed)
    curve = boxscore.evaluate(truth, results).curve()
    every = [curve.at_threshold(score) for score in {record["score"] for record in results}]
    for target in np.linspace(0.01, curve.recall[-1], 7):
        assert curve.at_recall(target).precision == max(
            p.precision for p in every if p.recall >= target
        )
    for target in np.linspace(0, curve.precision.max(), 7):
        assert curve.at_precision(target).recall == max(
            p.recall for p in every if p.precision >= target
        )
    assert curve.best_f().f1 == max(point.f1 for point in every)
    with pytest.raises(UnreachableError, match="the best is") as raised:
        curve.at_recall(curve.recall[-1] + 1e-9 if curve.recall[-1] < 1 else 1) if curve.recall[
            -1
        ] < 1 else curve.at_precision(1.0)
    assert raised.value.best in (curve.recall[-1], curve.precision.max())


@pytest.mark.parametrize("seed", range(6))
def test_least_cost_equals_brute_force(seed):
    truth, results = random_scene(seed)
    result, rng = boxscore.evaluate(truth, results), np.random.default_rng(seed)
    names = result.classes.names
    miss, alarm = (
        dict(zip(names, rng.integers(1, top, len(names)).tolist(), strict=True)) for top in (20, 6)
    )
    thresholds = [math.inf, 0.5, *{record["score"] for record in results}]
    points = {name: list(map(result.curve(name).at_threshold, thresholds)) for name in names}
    costs = np.array(
        [[miss[name] * p.fn + alarm[name] * p.fp for p in points[name]] for name in names]
    )
    shared = result.min_cost(miss, alarm, against=0.5, images_per_day=1200)
    assert (shared.cost, shared.saving) == (
        costs.sum(axis=0).min(),
        costs[:, 1].sum() - shared.cost,
    )
    assert shared.daily_cost == shared.cost * 100
    assert shared.table["cost"].sum() == shared.cost
    own = result.min_cost(miss, alarm, per_class=True, against=0.5)
    assert (own.cost, own.saving) == (costs.min(axis=1).sum(), costs[:, 1].sum() - own.cost)
    assert [
        costs[n, thresholds.index(own.thresholds[name])] for n, name in enumerate(names)
    ] == costs.min(axis=1).tolist()


def simple(hits, objects):
    """One image whose predictions, by falling score, are hits or not."""
    boxes = np.array([[10.0 * n, 0, 10 * n + 5, 5] for n in range(objects + len(hits))])
    rows = np.where(hits, np.cumsum(hits) - 1, objects + np.arange(len(hits)))
    found = boxscore.Predictions(
        image_ids=0,
        labels=[0] * len(hits),
        boxes=boxes[rows],
        scores=np.linspace(0.9, 0.1, len(hits)),
    )
    return boxscore.evaluate(
        boxscore.Truth(image_ids=0, labels=[0] * objects, boxes=boxes[:objects]), found
    )


def test_the_ends_of_the_cost_curve():
    nothing = simple([0, 0, 1], 1).curve().min_cost(miss=1, false_alarm=1)
    assert (nothing.threshold, nothing.tp, nothing.fp, nothing.cost) == (math.inf, 0, 0, 1)
    assert "lower scores" in simple([0, 0, 1], 1).curve().min_cost(miss=9, false_alarm=1).note


@pytest.mark.parametrize(
    ("found", "hint"), [(3, "too little"), (6, "look-alikes"), (9, "background")]
)
def test_the_knee_is_where_precision_starts_to_fall(found, hint):
    knee = simple([1] * found + [0] * 30 + [1], 10).curve().knee()
    assert (knee.tp, knee.fp) == (found, 0)
    assert hint in knee.note


def test_tables_show_an_unreachable_target():
    table = simple([1, 0], 4).operating_points(recall=0.8)
    assert "unreachable" in str(table)
    assert "the best is 0.25" in table[0]["note"]
    assert math.isnan(table[0]["precision"])


def test_requirements():
    result, worse = simple([1, 1, 0, 1], 4), simple([0, 1, 0, 1], 4)
    passing = [
        "AP50>=0.6",
        "0:precision@recall0.75>=0.75",
        "false_alarms@threshold0.5 <= 0",
        "AP>=baseline",
    ]
    assert result.require(*passing, baseline=worse)["passed"].all()
    failing = ["AP>0.9", "precision@recall0.8>=0", "APl>=0", "AP>=baseline+0.5"]
    assert not result.require(*failing, baseline=worse.to_dict())["passed"].any()
    for text in ("AP=1", "AP@recall0.5>=1", "nothing>=1", "cat:AP>=1", "AP>=baseline"):
        with pytest.raises(boxscore.InputError):
            result.require(text)
