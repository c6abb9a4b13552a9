import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import boxscore
from boxscore.report import canvas
from scenes import random_scene

NAMES = ["<script>", "$x^$", "=1+1", "_hidden", "行人"]
PLOTS = {
    "classes": lambda result, ax: result.plot(ax),
    "ap": lambda result, ax: result.plot_ap(ax),
    "curve": lambda result, ax: result.curve(result.classes.ids[1]).plot(
        ax, points=result.curve().best_f()
    ),
    "thresholds": lambda result, ax: result.curve(result.classes.ids[1]).plot_thresholds(ax),
    "cost": lambda result, ax: result.curve(result.classes.ids[1]).plot_cost(5, 1, ax),
    "confusion": lambda result, ax: result.confusion().plot(ax),
    "reliability": lambda result, ax: result.calibration(result.classes.ids[1]).plot(ax),
    "models": lambda result, ax: boxscore.compare(dict.fromkeys(NAMES, result), replicates=0).plot(
        ax
    ),
    "errors": lambda result, ax: result.errors().plot(ax),
}


def named_scene(seed=1, **sizes):
    truth, results = random_scene(seed, **sizes)
    for category, name in zip(
        sorted(truth["categories"], key=lambda c: c["id"]), NAMES, strict=False
    ):
        category["name"] = name
    return truth, results


def drawn(plot, result):
    ax, style = Figure(layout="constrained").subplots(), dict(matplotlib.rcParams)
    with warnings.catch_warnings():
        warnings.simplefilter("error" if canvas._cjk_font() else "ignore")
        assert plot(result, ax) is ax
        ax.figure.draw_without_rendering()
    assert dict(matplotlib.rcParams) == style
    return ax, " ".join(text.get_text() for text in ax.findobj(Text))


@pytest.mark.parametrize("name", PLOTS)
def test_names_stay_text_and_the_iou_is_stated(name):
    _, text = drawn(PLOTS[name], boxscore.evaluate(*named_scene()))
    assert "IoU" in text
    assert name == "errors" or "$x^$" in text


@pytest.mark.parametrize("name", PLOTS)
@pytest.mark.parametrize("empty", ["predictions", "objects"])
def test_with_an_empty_side(name, empty):
    truth, results = named_scene()
    scene = (truth, []) if empty == "predictions" else (truth | {"annotations": []}, results)
    assert "IoU" in drawn(PLOTS[name], boxscore.evaluate(*scene))[1]


def test_a_curve_is_drawn_as_it_is():
    curve = boxscore.evaluate(*named_scene()).curve()
    ax, text = drawn(type(curve).plot, curve)
    np.testing.assert_array_equal(
        ax.lines[0].get_xydata(), np.column_stack([curve.recall, curve.precision])
    )
    assert (np.diff(ax.lines[1].get_xdata()) * ax.lines[1].get_ydata()[1:]).sum() == pytest.approx(
        boxscore.average_precision(curve.precision, curve.recall)
    )
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_aspect()) == ((0, 1), (0, 1), 1)
    assert f"AP {curve.ap:.3f}" in text
    assert "101-point" in text


@pytest.mark.parametrize("name", ["classes", "ap", "confusion"])
def test_many_classes_give_few_labels(name):
    result = boxscore.evaluate(
        *random_scene(1, classes=1200, images=100, objects=40, predictions=60)
    )
    ax, _ = drawn(PLOTS[name], result)
    assert len(ax.get_yticklabels()) <= 31
    assert len(ax.lines) <= 12
