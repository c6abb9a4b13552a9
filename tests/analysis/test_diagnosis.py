import csv
import json

import numpy as np
import pytest

import boxscore
from boxscore import interpolation
from scenes import as_rows, random_scene

TIDE_NAMES = {
    "Cls": "classification",
    "Loc": "localization",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


@pytest.mark.parametrize("seed", range(6))
def test_errors_agree_with_tidecv(seed, monkeypatch):
    """On input without the causes of difference that docs/diagnosis.md lists."""
    from tidecv import TIDE, Data

    usual = interpolation.INTERPOLATIONS["101"]
    exact = usual._replace(reading=usual.reading._replace(grid=np.arange(101) / 100))
    monkeypatch.setitem(interpolation.INTERPOLATIONS, "101", exact)
    truth, results = random_scene(seed, images=40, crowds=0, ties=False)
    results = [
        record for record in results if record["category_id"] != truth["categories"][-1]["id"]
    ]
    wanted, found = Data("truth"), Data("results")
    for record in truth["annotations"]:
        wanted.add_ground_truth(record["image_id"], record["category_id"], record["bbox"])
    for image in truth["images"]:
        wanted.add_image(image["id"], "")
    for record in results:
        found.add_detection(
            record["image_id"], record["category_id"], record["score"], record["bbox"]
        )
    run = TIDE().evaluate(wanted, found)
    errors = boxscore.evaluate(truth, results).errors()
    assert errors.counts == {
        TIDE_NAMES[kind.short_name]: len(own) for kind, own in run.error_dict.items()
    }
    assert errors.ap == pytest.approx(run.ap / 100)
    assert errors.cost == pytest.approx(
        {TIDE_NAMES[kind.short_name]: gain / 100 for kind, gain in run.fix_main_errors().items()}
    )
    assert [errors.false_positive_cost, errors.miss_cost] == pytest.approx(
        [gain / 100 for gain in run.fix_special_errors().values()]
    )


@pytest.fixture
def pets():
    """A found cat, a dog taken for a cat, a missed dog, a duplicate and a false alarm."""
    cat, dog, far = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]
    truth = boxscore.Truth(
        image_ids=list("aab"),
        labels=[0, 1, 1],
        boxes=[cat, dog, dog],
        classes=["cat", "dog"],
        images=list("abc"),
    )
    found = boxscore.Predictions(
        image_ids=list("aaac"),
        labels=[0, 0, 0, 1],
        boxes=[cat, dog, cat, far],
        scores=[0.95, 0.85, 0.15, 0.65],
    )
    return boxscore.evaluate(truth, found)


def test_by_hand(pets):
    assert pets.confusion(threshold=0).matrix.tolist() == [[1, 0, 0], [1, 0, 1], [1, 1, 0]]
    assert pets.confusion(threshold=0.9).matrix.tolist() == [[1, 0, 0], [0, 0, 2], [0, 0, 0]]
    assert pets.per_prediction()["error"].tolist() == [
        None,
        "classification",
        "duplicate",
        "background",
    ]
    assert pets.per_prediction()["iou"][:3].tolist() == [1, 1, 1]
    assert pets.label_errors(threshold=0.5)["suspicion"].tolist() == [
        "wrong class",
        "missing label",
    ]
    assert [(r["file_name"], r["fp"], r["fn"]) for r in pets.worst_images(2, threshold=0.5)] == [
        ("a", 1, 1),
        ("b", 0, 1),
    ]
    assert pets.calibration(bins=2).ece == pytest.approx((0.15 + abs(1 - 0.95 - 0.85 - 0.65)) / 4)


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_every_diagnosis_adds_up_to_the_curve(kind, protocol):
    result = boxscore.evaluate(*random_scene(1, kind), geometry=kind, protocol=protocol)
    matrix, images, rows = (
        result.confusion(threshold=0.3).matrix,
        result.per_image(threshold=0.3),
        result.per_prediction(),
    )
    for number, name in enumerate(result.classes.names):
        own = result.curve(name).at_threshold(0.3)
        assert (matrix[number, number], matrix[:, number].sum(), matrix[number].sum()) == (
            own.tp,
            own.tp + own.fp,
            own.tp + own.fn,
        )
    point = result.curve().at_threshold(0.3)
    assert [images[name].sum() for name in ("tp", "fp", "fn")] == [point.tp, point.fp, point.fn]
    assert (rows["iou"][rows["outcome"] == "TP"] >= 0.5).sum() == result.curve().tp[-1]
    errors = result.errors()
    assert sum(errors.counts.values()) - errors.counts["missed"] == result.curve().fp[-1]
    assert errors.ap == pytest.approx(result.map50)


def test_slices_equal_evaluating_their_images():
    truth, results = random_scene(2, images=20)
    result, ids = boxscore.evaluate(truth, results), [image["id"] for image in truth["images"]]
    even = [key for key in ids if key % 2 == 0]
    own = truth | {"images": [image for image in truth["images"] if image["id"] in even]}
    expected = boxscore.evaluate(own, [record for record in results if record["image_id"] in even])
    assert result.subset(even).metrics == expected.metrics
    assert result.subset(even).errors().counts == expected.errors().counts
    for groups in (
        {"0": even},
        {f"im{key}.jpg": str(key % 2) for key in ids},
        lambda name: str(int(name[2:-4]) % 2),
    ):
        assert result.slices(groups)["0"]["AP"] == expected.map


def test_arrays_that_were_rewritten_are_not_diagnosed():
    truth, results = random_scene(0)
    rows = as_rows(results)
    result = boxscore.evaluate(truth, rows)
    rows[:, 1] += 50
    with pytest.raises(boxscore.InputError, match="changed after"):
        result.errors()


def test_tables_convert_and_save(pets, tmp_path):
    table = pets.per_image(threshold=0.5)
    table.to_csv(tmp_path / "t.csv")
    assert table.to_pandas()["tp"].tolist() == [1, 0, 0]
    assert [row["recall"] for row in json.loads(table.to_json())] == [0.5, 0, None]
    with open(tmp_path / "t.csv") as file:
        assert [row["recall"] for row in csv.DictReader(file)] == ["0.5", "0.0", ""]
