import numpy as np
import pytest

import boxscore
from boxscore.analysis.bootstrap import Resampling
from boxscore.analysis.deployment import chosen_or_reason
from scenes import random_scene


def resampled(truth, results, ids, counts):
    copies = [
        (key, 100 * key + n)
        for key, count in zip(ids, counts.tolist(), strict=True)
        for n in range(count)
    ]
    objects, found = (
        [r | {"image_id": new} for key, new in copies for r in side if r["image_id"] == key]
        for side in (truth["annotations"], results)
    )
    return truth | {"images": [{"id": new} for _, new in copies], "annotations": objects}, found


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12", "yolo"])
@pytest.mark.parametrize("seed", range(3))
def test_replicates_equal_evaluating_the_resampled_images(protocol, seed, threads):
    scene = random_scene(seed)
    result = boxscore.evaluate(*scene, protocol=protocol, max_detections=5)
    resampling = Resampling(len(result.images), 19, 0.95, seed)
    ap, precisions = resampling.ap(result), resampling.precision_at(result.curve(), [0.3, 0.8])
    for number, counts in enumerate(resampling.counts):
        again = boxscore.evaluate(
            *resampled(*scene, result.images.ids, counts), protocol=protocol, max_detections=5
        )
        assert {name: values[number] for name, values in ap.items()} == pytest.approx(
            {name: again.metrics[name] for name in ap}, abs=1e-12
        )
        expected = [
            getattr(chosen_or_reason(again.curve(), {"recall": r}), "precision", np.nan)
            for r in (0.3, 0.8)
        ]
        np.testing.assert_allclose(precisions[:, number], expected, rtol=0, atol=1e-12)


def test_intervals_of_one_model():
    scene = random_scene(1, images=30)
    result = boxscore.evaluate(*scene)
    point, draws = result.curve().best_f(), Resampling(30, 40, 0.9, 0).counts
    again = [boxscore.evaluate(*resampled(*scene, result.images.ids, counts)) for counts in draws]
    for row, values in (
        (result.intervals(replicates=40, level=0.9)["AP50"], [one.map50 for one in again]),
        (
            result.curve().intervals(point, replicates=40, level=0.9)["recall"],
            [one.curve().at_threshold(point.threshold).recall for one in again],
        ),
    ):
        assert [row["low"], row["high"]] == pytest.approx(np.quantile(values, [0.05, 0.95]))


def test_a_comparison(tmp_path):
    truth, results = random_scene(3, images=150)
    base = boxscore.evaluate(truth, results)
    base.save(tmp_path / "base")
    models = {
        "base": tmp_path / "base",
        "same": base,
        "few": boxscore.evaluate(truth, results[::4]),
    }
    comparison = boxscore.compare(models, replicates=100)
    differences = {(row["model"], row["figure"]): row for row in comparison.differences}
    assert comparison.best == "base"
    assert [differences["same", "AP"][name] for name in ("low", "high", "significant")] == [
        0,
        0,
        False,
    ]
    assert differences["few", "AP"]["high"] < 0
    assert comparison.table["base"]["precision@recall0.5"] == base.curve().at_recall(0.5).precision
    assert "unreachable" in str(comparison)
    crossing = comparison.crossings[-1]
    assert crossing["better above"] == "same"
    assert (
        models["few"].curve().at_recall(crossing["recall"] - 0.05).precision
        > base.curve().at_recall(crossing["recall"] + 0.05).precision
    )


def test_results_that_do_not_compare_are_refused():
    scene = random_scene(0)
    for other, message in (
        (boxscore.evaluate(*scene, iou=0.5), "rules: iou"),
        (boxscore.evaluate(*random_scene(1)), "ground truth"),
    ):
        with pytest.raises(boxscore.InputError, match=message):
            boxscore.compare({"a": boxscore.evaluate(*scene), "b": other})


def test_a_background_image_that_only_one_model_fires_on():
    truth = [(1, 0, 0, 0, 9, 9), (2, 0, 0, 0, 9, 9)]
    quiet = [(*row, 0.1) for row in truth]
    models = {"quiet": quiet, "loud": [*quiet, (0, 0, 0, 0, 9, 9, 0.9)]}
    comparison = boxscore.compare(
        {name: boxscore.evaluate(truth, rows) for name, rows in models.items()}, replicates=10
    )
    assert comparison.results["quiet"].per_image(threshold=0)["tp"].tolist() == [0, 1, 1]
    assert comparison.table["AP"] == pytest.approx([1, 2 / 3])
