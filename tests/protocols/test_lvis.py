import copy
import json

import numpy as np
import pytest

import boxscore
from reference import ORIGINAL
from scenes import column, near


@pytest.fixture
def lvis_files(data, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)
    path = str(data / "lvis-val-100/lvis_val_100.json")
    with open(path) as file:
        truth, rng, results = json.load(file), np.random.default_rng(0), []
    images = {image["id"]: image for image in truth["images"]}
    for number, annotation in enumerate(truth["annotations"]):
        image = images[annotation["image_id"]]
        labels = [annotation["category_id"]] * 8 + image["neg_category_ids"][:2] + [1]
        for _ in range(400 if number == 0 else 4):
            record = {"image_id": image["id"], "category_id": labels[rng.integers(len(labels))]}
            results.append(
                record
                | {"bbox": near(rng, annotation["bbox"], False), "score": round(rng.random(), 2)}
            )
    return path, results, images


def run_lvis(path, results, kind, cap=300):
    import lvis

    truth = lvis.LVIS(path)
    evaluator = lvis.LVISEval(truth, lvis.LVISResults(truth, copy.deepcopy(results), cap), kind)
    evaluator.run()
    evaluator.print_results()
    return evaluator


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_against_lvis(lvis_files, kind, capsys):
    path, results, images = lvis_files
    for record in results if kind == "segm" else ():
        image = images[record["image_id"]]
        record["segmentation"] = ORIGINAL.mask.frPyObjects(
            np.array([record.pop("bbox")]), image["height"], image["width"]
        )[0]
    theirs, printed = run_lvis(path, results, kind), capsys.readouterr().out
    with boxscore.patch():
        ours = run_lvis(path, results, kind)
    assert capsys.readouterr().out == printed
    assert ours.get_results() == theirs.get_results()
    for name in ("precision", "recall"):
        np.testing.assert_array_equal(ours.eval[name], theirs.eval[name])
    assert boxscore.evaluate(path, results, protocol="lvis", geometry=kind).stats.tolist() == list(
        theirs.results.values()
    )


def test_fixed_ap(lvis_files):
    path, results, _ = lvis_files
    ranked = sorted(results, key=lambda record: -record["score"])
    labels = set(column(results, "category_id").tolist())
    kept = [r for label in labels for r in [r for r in ranked if r["category_id"] == label][:20]]
    result = boxscore.evaluate(path, results, protocol="lvis-fixed", max_detections=20)
    assert result.stats.tolist() == list(run_lvis(path, kept, "bbox", cap=-1).results.values())


def test_the_stand_in_for_faster_coco_eval(lvis_files):
    def figures(federated):
        from faster_coco_eval import COCO, COCOeval_faster

        truth = COCO(lvis_files[0])
        evaluator = COCOeval_faster(
            truth, truth.loadRes(copy.deepcopy(lvis_files[1])), iouType="bbox", lvis_style=federated
        )
        evaluator.run()
        return evaluator.stats_as_dict

    for federated in (True, False):
        theirs = figures(federated)
        with boxscore.patch():
            assert figures(federated) == pytest.approx(theirs, abs=1e-12)
