import copy
import json
import os
import pickle

import numpy as np
import pytest

import boxscore
from boxscore import COCO, COCOeval
from reference import ORIGINAL, assert_same_records, assert_same_totals, finish, run
from scenes import as_rows, random_scene, saved


@pytest.fixture
def paths(tmp_path):
    return saved(tmp_path, *random_scene(1, "segm"))


def test_the_index_and_the_getters(paths):
    ours, theirs = COCO(paths[0]), ORIGINAL.COCO(paths[0])
    images, classes = theirs.getImgIds(), theirs.getCatIds()
    calls = [
        ("getImgIds", {}),
        ("getCatIds", {}),
        ("getCatIds", {"supNms": ["s1"], "catIds": classes[:3]}),
        ("getCatIds", {"catNms": f"c{classes[0]}"}),
        ("loadCats", {"ids": classes[0]}),
        ("getImgIds", {"catIds": classes[:2]}),
        ("getImgIds", {"imgIds": images[:6], "catIds": classes[0]}),
        ("getAnnIds", {}),
        ("getAnnIds", {"imgIds": images[2], "iscrowd": False}),
        ("getAnnIds", {"imgIds": images[::-1], "catIds": classes[1:], "areaRng": [500, 5000]}),
        ("loadAnns", {"ids": [3, 1]}),
        ("loadImgs", {"ids": images[0]}),
    ]
    for name, arguments in calls:
        assert getattr(ours, name)(**arguments) == getattr(theirs, name)(**arguments), name
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
        assert getattr(ours, name) == getattr(theirs, name)
    for annotation in theirs.anns.values():
        assert ours.annToRLE(annotation) == theirs.annToRLE(annotation)
        np.testing.assert_array_equal(ours.annToMask(annotation), theirs.annToMask(annotation))
    assert ours.loadImgs(np.int64(images[0])) == theirs.loadImgs(images[0])


@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
@pytest.mark.parametrize("extra", [{}, {"note": "kept", "area": 5}])
def test_results_become_the_same_dicts(kind, extra, tmp_path):
    truth, results = random_scene(2, kind)
    paths = saved(tmp_path, truth, [record | extra for record in results])
    ours, theirs = (api.COCO(paths[0]).loadRes(paths[1]) for api in (boxscore, ORIGINAL))
    np.testing.assert_equal(ours.dataset, theirs.dataset)


def test_an_array_of_results(paths):
    rows = as_rows(random_scene(1)[1])
    rows[:, 0] = COCO(paths[0]).getImgIds()[0]
    rows[:, 6] = COCO(paths[0]).getCatIds()[0]
    for array in (rows, rows.astype(np.float32)):
        assert_same_totals(run(boxscore, paths[0], array), run(ORIGINAL, paths[0], array))
    ours, theirs = (api.COCO(paths[0]).loadRes(rows) for api in (boxscore, ORIGINAL))
    rows[:] = 0
    assert_same_records(ours.dataset["annotations"], theirs.dataset["annotations"])


def test_the_files_may_be_gone_by_the_time_they_are_used(paths):
    theirs = run(ORIGINAL, *paths, "segm")
    truth = COCO(paths[0])
    results = truth.loadRes(paths[1])
    for path in paths:
        os.remove(path)
    assert_same_totals(finish(COCOeval(truth, results, "segm")), theirs)
    assert len(truth.anns) == len(theirs.cocoGt.anns)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("touched", [False, True])
def test_copies_share_dicts_within_and_not_between(paths, clone, touched):
    original = COCO(paths[0])
    label = original.getCatIds()[0]
    assert original.cats[label]["name"]
    if touched:
        assert original.anns
    other = clone(original)
    first = other.dataset["annotations"][0]
    assert first is other.anns[first["id"]] is other.loadAnns(first["id"])[0]
    assert any(first is record for record in other.imgToAnns[first["image_id"]])
    assert other.cats[label] is other.dataset["categories"][0] is not original.cats[label]
    assert first is not original.anns[first["id"]]


def test_captions_and_panoptic_segments_load(tmp_path):
    path = tmp_path / "captions.json"
    captions = [{"image_id": 1, "id": 5, "caption": "a dog"}]
    path.write_text(
        json.dumps({"info": {}, "images": [{"id": 1}, {"id": 2}], "annotations": captions})
    )
    ours, theirs = (
        api.COCO(str(path)).loadRes(copy.deepcopy(captions)) for api in (boxscore, ORIGINAL)
    )
    assert ours.dataset == theirs.dataset

    class Panoptic(COCO):
        def createIndex(self):
            self.count = len(self.dataset["annotations"])

    assert Panoptic(annotation_file=str(path)).count == 1


def test_an_assigned_dataset_is_indexed(paths):
    coco, (truth, results) = COCO(paths[0]), random_scene(4)
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    ours = finish(COCOeval(coco, coco.loadRes(copy.deepcopy(results)), "bbox"))
    assert_same_totals(ours, run(ORIGINAL, truth, results))


def test_evaluate_takes_either_librarys_objects(paths):
    expected = run(ORIGINAL, *paths, "segm").stats.tolist()
    for api in (boxscore, ORIGINAL):
        truth = api.COCO(paths[0])
        results = truth.loadRes(paths[1])
        assert boxscore.evaluate(truth, paths[1], geometry="mask").stats.tolist() == expected
        assert boxscore.evaluate(truth, results, geometry="mask").stats.tolist() == expected
        assert finish(COCOeval(truth, results, "segm")).stats.tolist() == expected


def test_annotations_are_drawn(paths):
    from matplotlib import pyplot

    coco = COCO(paths[0])
    records = list(coco.anns.values())
    coco.showAnns(records, draw_bbox=True)
    outlines = sum(len(r["segmentation"]) for r in records if not r["iscrowd"])
    assert len(pyplot.gca().patches) == outlines + len(records)
    pyplot.close("all")


def test_download_stays_in_its_folder(tmp_path):
    coco = COCO({"images": [{"id": 1, "file_name": "../a.jpg", "coco_url": "http://127.0.0.1/a"}]})
    with pytest.raises(boxscore.InputError, match="will not save"):
        coco.download(str(tmp_path))


@pytest.mark.parametrize(
    "junk",
    [{"segmentation": "none"}, {"keypoints": [[1, 2, 2]]}, {"segmentation": [0, 0, 9, 0, 9, 9]}],
)
def test_fields_that_box_evaluation_does_not_use_may_hold_anything(junk, tmp_path):
    truth, results = random_scene(1)
    truth["annotations"] = [record | junk for record in truth["annotations"]]
    paths = saved(tmp_path, truth, [record | junk for record in results])
    theirs = run(ORIGINAL, *paths)
    assert_same_totals(run(boxscore, *paths), theirs)
    assert boxscore.evaluate(*paths).stats.tolist() == theirs.stats.tolist()


def test_a_polygon_without_the_list_around_it():
    truth, results = random_scene(1, "segm", crowds=0)
    for record in truth["annotations"]:
        del record["segmentation"][1:]
    expected = run(ORIGINAL, truth, results, "segm").stats.tolist()
    for record in truth["annotations"]:
        (record["segmentation"],) = record["segmentation"]
    assert run(boxscore, truth, results, "segm").stats.tolist() == expected
