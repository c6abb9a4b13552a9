import pickle

import numpy as np
import pytest

import boxscore
from boxscore import Evaluator, InputError
from scenes import as_rows, per_image, random_scene


def fed(pairs, size=5, **options):
    evaluator = Evaluator(box_format="xywh", **options)
    for first in range(0, len(pairs), size):
        evaluator.update(*zip(*pairs[first : first + size], strict=True))
    return evaluator


def assert_same(result, expected):
    assert result.metrics == expected.metrics
    np.testing.assert_array_equal(
        result.figures.totals.precision, expected.figures.totals.precision
    )
    np.testing.assert_equal(
        result.per_image().columns | {"file_name": 0},
        expected.per_image().columns | {"file_name": 0},
    )
    if result.has_boxes:
        assert result.errors().cost == expected.errors().cost
        np.testing.assert_array_equal(
            result.per_prediction()["x_min"], expected.per_prediction()["x_min"]
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"protocol": "voc07"},
        {"protocol": "yolo", "nms": 0.5},
        {"protocol": "openimages"},
        {"ignore_regions": [{"box": [0, 0, 60, 60]}]},
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_any_batching_order_merge_or_reload_gives_the_same_bits(seed, options, tmp_path):
    scene = random_scene(seed, images=20)
    pairs, expected = per_image(*scene), boxscore.evaluate(*scene, **options)
    assert_same(
        boxscore.evaluate(
            [t for _, t in pairs], [p for p, _ in pairs], box_format="xywh", **options
        ),
        expected,
    )
    for size in (1, 7, 50):
        assert_same(fed(pairs, size, keep_boxes=size > 1, **options).compute(), expected)
    first, second = fed(pairs[:12], **options), fed(pairs[:8:-1] + pairs[-1:], **options)
    early = first.compute()
    before = early.per_prediction().to_json()
    second.save(tmp_path / "second")
    assert_same(first.merge(Evaluator.load(tmp_path / "second")).compute(), expected)
    assert early.per_prediction().to_json() == before
    assert_same(pickle.loads(pickle.dumps(first)).compute(), expected)
    first.compute().save(tmp_path / "result")
    assert_same(boxscore.load(tmp_path / "result"), expected)


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_against_a_loaded_truth(kind, tmp_path):
    truth, results = random_scene(4, kind)
    results += [results[0] | {"category_id": 0}]
    expected, evaluator = (
        boxscore.evaluate(truth, results, geometry=kind),
        Evaluator(truth, geometry=kind),
    )
    for remainder in (2, 0, 1, 0):
        evaluator.update([record for record in results if record["image_id"] % 3 == remainder])
        assert len(evaluator.compute().images) == 12
        evaluator.save(tmp_path / "saved")
        evaluator = Evaluator.load(tmp_path / "saved")
    assert_same(evaluator.compute(), expected)


def test_the_forms_of_a_batch():
    truth, results = random_scene(2)
    rows, dicts = as_rows(results), [found for found, _ in per_image(truth, results)]
    columns = {
        "image_ids": rows[:, 0],
        "boxes": rows[:, 1:5],
        "scores": rows[:, 5],
        "labels": rows[:, 6],
    }
    for given, keywords in ((rows, {}), (dicts + dicts[:2], {}), (None, columns)):
        evaluator = Evaluator(truth, box_format="xywh")
        evaluator.update(given, **keywords)
        assert_same(evaluator.compute(), boxscore.evaluate(truth, results))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("flat", [False, True])
def test_batches_cut_from_a_table_that_is_then_overwritten(dtype, order, flat):
    truth, results = random_scene(5)
    rows = as_rows(results).astype(dtype)
    evaluator = Evaluator(truth if flat else None, box_format="xywh")
    for _, wanted in per_image(truth, results):
        own = rows[rows[:, 0] == wanted["image_id"]]
        table = np.array(own[::-1], order=order)[::-1]
        found = {"boxes": table[:, 1:5], "scores": table[:, 5], "labels": table[:, 6].astype(int)}
        if flat:
            evaluator.update(image_ids=table[:, 0], **found)
        else:
            evaluator.update([found | {"image_id": wanted["image_id"]}], [wanted])
        table[:] = np.nan
    assert_same(evaluator.compute(), boxscore.evaluate(truth, rows))


def test_images_without_ids_are_all_distinct():
    pairs = [
        tuple({n: v for n, v in side.items() if n != "image_id"} for side in pair)
        for pair in per_image(*random_scene(3))
    ]
    assert (
        fed(pairs[:4]).merge(fed(pairs[4:])).compute().metrics
        == boxscore.evaluate(*random_scene(3)).metrics
    )
    evaluator = fed(pairs + pairs)
    assert len(evaluator) == 24
    evaluator.reset()
    assert evaluator.compute().map == -1


def test_a_batch_that_fails_changes_nothing():
    pairs = [pair for pair in per_image(*random_scene(1)) if len(pair[0]["scores"])]
    evaluator = fed(pairs[:6])
    before = evaluator.compute()
    (found, wanted), (seen, seen_wanted) = pairs[7], pairs[0]
    for bad, message in (
        ((found | {"scores": found["scores"] * np.nan}, wanted), "score"),
        ((found | {"labels": found["labels"][1:]}, wanted), "labels"),
        ((found, wanted | {"image_id": 1}), "image_id"),
        ((seen | {"labels": seen["labels"] + 1000}, seen_wanted), "different content"),
        (({n: v for n, v in found.items() if n != "boxes"}, wanted), "boxes: missing"),
    ):
        with pytest.raises(InputError, match=message):
            evaluator.update(*zip(pairs[6], bad, strict=True))
        assert_same(evaluator.compute(), before)
    with pytest.raises(InputError, match=r"different settings.*iou"):
        evaluator.merge(fed(pairs, iou=0.5))


def test_a_diagnosis_says_when_it_needs_the_boxes():
    result = fed(per_image(*random_scene(0)), keep_boxes=False).compute()
    for diagnosis in (result.errors, result.confusion, result.label_errors):
        with pytest.raises(InputError, match="keep_boxes=True"):
            diagnosis()
