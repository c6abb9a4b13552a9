import builtins
import importlib.util
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import boxscore
from scenes import column, corners, random_scene


@pytest.fixture
def oracle(monkeypatch):
    """The 2019 package needs a TensorFlow that it does not use here, and names that have gone."""
    if importlib.util.find_spec("object_detection") is None:
        pytest.skip("pip install --no-deps tensorflow-object-detection-api==0.1.1")
    index = SimpleNamespace(
        create_category_index=lambda categories: {c["id"]: c for c in categories}
    )
    monkeypatch.setitem(sys.modules, "tensorflow", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "object_detection.utils.label_map_util", index)
    for owner, name, value in (
        (np, "float", float),
        (np, "NAN", np.nan),
        (builtins, "unicode", lambda text, _: text),
    ):
        monkeypatch.setattr(owner, name, value, raising=False)
    from object_detection.utils.object_detection_evaluation import (
        OpenImagesDetectionChallengeEvaluator,
    )

    return OpenImagesDetectionChallengeEvaluator


@pytest.mark.parametrize("seed", range(0, 36, 3))
def test_against_the_challenge_evaluator(oracle, seed):
    truth, results = random_scene(seed, crowds=0.25)
    labels = np.sort(column(truth["categories"], "id"))
    evaluator = oracle([{"id": n, "name": f"c{key}"} for n, key in enumerate(labels, 1)])
    for record in truth["annotations"]:
        record["is_group_of"], record["iscrowd"] = record["iscrowd"], 0
    for image in truth["images"]:
        image["neg_category_ids"] = labels[image["id"] % 3 :: 2].tolist()
        found, wanted = (
            [r for r in side if r["image_id"] == image["id"]]
            for side in (results, truth["annotations"])
        )
        found_labels, wanted_labels = (
            1 + labels.searchsorted(column(side, "category_id")) for side in (found, wanted)
        )
        objects = {
            "boxes": corners(wanted),
            "classes": wanted_labels,
            "group_of": column(wanted, "is_group_of").astype(bool),
        }
        objects["image_classes"] = 1 + labels.searchsorted(image["neg_category_ids"])
        evaluator.add_single_ground_truth_image_info(
            image["id"], {f"groundtruth_{n}": v for n, v in objects.items()}
        )
        detections = {
            "boxes": corners(found),
            "classes": found_labels,
            "scores": column(found, "score"),
        }
        evaluator.add_single_detected_image_info(
            image["id"], {f"detection_{n}": v for n, v in detections.items()}
        )
    mean, *by_class = evaluator.evaluate().values()
    result = boxscore.evaluate(truth, results, protocol="openimages")
    np.testing.assert_allclose(result.per_class["AP"], by_class, rtol=0, atol=1e-12)
    assert result.map == pytest.approx(mean, abs=1e-12)


def test_the_hierarchy_spreads_boxes_up_and_absences_down(tmp_path):
    (tmp_path / "boxes.csv").write_text(
        "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,dog,0.1,0.5,0.1,0.5,0\n"
    )
    (tmp_path / "labels.csv").write_text(
        "ImageID,Source,LabelName,Confidence\nb,verification,animal,0\nc,verification,car,0\n"
    )
    tree = {
        "LabelName": "entity",
        "Subcategory": [{"LabelName": "animal", "Subcategory": [{"LabelName": "dog"}]}],
    }
    truth = boxscore.read_truth(
        tmp_path / "boxes.csv", image_labels=tmp_path / "labels.csv", hierarchy=tree
    )
    found = boxscore.Predictions(
        image_ids=list("cba"),
        labels=["dog"] * 3,
        boxes=[[0.1, 0.1, 0.5, 0.5]] * 3,
        scores=[0.9, 0.8, 0.1],
        normalized=True,
    )
    by_class = boxscore.evaluate(truth, found, protocol="openimages").per_class
    assert (by_class["dog"]["AP"], by_class["animal"]["AP"]) == (0.5, 0)
    assert (
        boxscore.evaluate(truth, boxscore.expand_hierarchy(found, tree), protocol="openimages").map
        == 0.5
    )
