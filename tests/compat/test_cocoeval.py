"""What frameworks do with a COCOeval, done to both libraries."""

import copy
import pickle
import re
from collections import defaultdict

import numpy as np
import pytest

import boxscore
from benchmarks import patterns
from reference import (
    ORIGINAL,
    assert_same_records,
    assert_same_totals,
    evaluator,
    finish,
    load,
    run,
)
from scenes import random_scene, saved

APIS = boxscore, ORIGINAL


@pytest.fixture(params=["files", "dicts"])
def scene(request, tmp_path):
    def make(seed, kind="bbox"):
        made = random_scene(seed, kind)
        return saved(tmp_path, *made) if request.param == "files" else made

    return make


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("bbox", {}),
        ("bbox", {"useCats": 0}),
        ("bbox", {"maxDets": [1, 2, 3], "iouThrs": np.array([0.7, 0.3])}),
        ("segm", {}),
        ("keypoints", {}),
    ],
)
def test_internals(scene, kind, params):
    for seed in range(3):
        ours, theirs = (evaluator(api, *scene(seed, kind), kind, **params) for api in APIS)
        for one in ours, theirs:
            one.evaluate()
        assert_same_records(ours.evalImgs, theirs.evalImgs)
        assert list(ours.ious) == list(theirs.ious)
        for cell, matrix in theirs.ious.items():
            np.testing.assert_allclose(
                ours.ious[cell], matrix, rtol=1e-15 * (kind == "keypoints"), atol=0
            )
        for one in ours, theirs:
            one.accumulate()
        assert_same_totals(ours, theirs)
        for name in ("_gts", "_dts"):
            cells = {cell: records for cell, records in getattr(theirs, name).items() if records}
            np.testing.assert_equal(dict(getattr(ours, name)), cells)


@pytest.mark.parametrize("kind", ["bbox", "keypoints"])
def test_the_printed_text(kind, capsys, tmp_path):
    texts, paths = [], saved(tmp_path, *random_scene(0, kind))
    for api in APIS:
        run(api, *paths, kind)
        texts.append(re.sub(r"t=[\d.]+s", "", capsys.readouterr().out))
    assert texts[0] == texts[1]


@pytest.mark.parametrize("pattern", [patterns.torchvision, patterns.detr])
@pytest.mark.parametrize("kind", ["bbox", "segm", "keypoints"])
def test_batches_merged_across_ranks(scene, pattern, kind):
    truth, results = scene(3, kind)[0], random_scene(3, kind)[1]
    images = load(ORIGINAL, truth).getImgIds()
    batches = [images[:5], images[5:6], images[6:], images[:2]]  # the last is a sampler's padding
    batches = [(ids, [dict(r) for r in results if r["image_id"] in ids]) for ids in batches]
    ours, theirs = (
        pattern(
            api,
            load(api, truth),
            copy.deepcopy(batches),
            kind,
            gather=lambda x: pickle.loads(pickle.dumps(x)),
        )
        for api in APIS
    )
    assert_same_totals(ours, theirs)
    assert_same_totals(ours, run(ORIGINAL, truth, results, kind))
    assert pickle.loads(pickle.dumps(ours.eval))["params"].maxDets == theirs.params.maxDets


def both(scene, subclass, kind="bbox", **params):
    ours, theirs = (finish(evaluator(api, *scene, kind, subclass(api), **params)) for api in APIS)
    assert_same_totals(ours, theirs)
    assert ours.stats[0] > 0
    return ours


def test_detectron2_rotated_boxes_override_compute_iou():
    def subclass(api):
        class Rotated(api.COCOeval):
            def computeIoU(self, imgId, catId):
                found = sorted(self._dts[imgId, catId], key=lambda record: -record["score"])
                sides = (
                    [record["bbox"][:4] for record in side]
                    for side in (found, self._gts[imgId, catId])
                )
                return np.sqrt(api.mask.iou(*sides, [0] * len(self._gts[imgId, catId]))).astype(
                    np.float32
                )

        return Rotated

    truth, results = random_scene(1)
    both((truth, [record | {"bbox": [*record["bbox"], 30.0]} for record in results]), subclass)


def test_detectron2_fast_evaluator_reads_the_cells(scene):
    seen = []
    for api in APIS:
        one = evaluator(api, *scene(2))
        one._prepare()
        cells = [(image, label) for image in one.params.imgIds for label in one.params.catIds]
        seen.append(
            [
                (
                    one.computeIoU(*cell),
                    [(g["id"], g["ignore"]) for g in one._gts[cell]],
                    one._dts[cell],
                )
                for cell in cells
            ]
        )
    np.testing.assert_equal(*seen)


def test_mmdetection_overrides_prepare_and_evaluate_img(scene):
    def subclass(api):
        class Parallel(api.COCOeval):
            def _prepare(self):
                self._gts, self._dts = defaultdict(list), defaultdict(list)
                for source, cells in (self.cocoGt, self._gts), (self.cocoDt, self._dts):
                    for record in source.anns.values():
                        record["ignore"] = record["iscrowd"] or record["id"] % 5 == 0
                        cells[record["image_id"], record["category_id"]].append(record)

            def evaluateImg(self, imgId, catId, aRng, maxDet):
                for record in self._dts[imgId, catId]:
                    record["area"] = aRng[0] + 1
                return super().evaluateImg(imgId, catId, aRng, maxDet)

        return Parallel

    both(scene(1), subclass, maxDets=[100, 300, 1000])


def test_edits_after_the_inherited_prepare(scene):
    def subclass(api):
        class Ignoring(api.COCOeval):
            def _prepare(self):
                super()._prepare()
                for records in self._gts.values():
                    records[0]["ignore"] = len(records) > 1 or records[0]["ignore"]

        return Ignoring

    both(scene(1), subclass)


def test_edits_without_reindexing_and_one_class_at_a_time(scene):
    evaluators = [evaluator(api, *scene(4)) for api in APIS]
    for one in evaluators:
        labels = one.params.catIds
        for record in one.cocoGt.dataset["annotations"][::3]:
            record.update(category_id=labels[0], iscrowd=1 - record["iscrowd"])
        for record in one.cocoDt.anns.values():
            record["area"] = 50
    for label in labels:
        for one in evaluators:
            one.params.catIds = [label]
            finish(one)
        assert_same_totals(*evaluators)


def test_edited_entries_are_accumulated(scene):
    evaluators = [evaluator(api, *scene(5)) for api in APIS]
    for one in evaluators:
        one.evaluate()
        for entry in filter(None, one.evalImgs[::2]):
            entry["dtIgnore"][:, :1] = True
        one.accumulate()
    assert_same_totals(*evaluators)


def test_an_evaluator_survives_pickling_at_each_step(scene):
    ours = evaluator(boxscore, *scene(0))
    for step in ("evaluate", "accumulate", "summarize"):
        ours = copy.deepcopy(pickle.loads(pickle.dumps(ours)))
        getattr(ours, step)()
    theirs = run(ORIGINAL, *scene(0))
    assert_same_totals(ours, theirs)
    assert_same_records(ours.evalImgs, theirs.evalImgs)


def test_callers_that_never_look_get_no_dicts(tmp_path):
    done = run(boxscore, *saved(tmp_path, *random_scene(0)))
    assert not {"anns", "evalImgs", "ious", "_gts"} & {
        *vars(done),
        *vars(done.cocoGt),
        *vars(done.cocoDt),
    }


def test_a_failed_evaluation_leaves_the_last_one():
    done = run(boxscore, *random_scene(0))
    before = done.eval["precision"]
    done.cocoDt.anns[1]["score"] = float("nan")
    with pytest.raises(boxscore.InputError, match="record 0: score"):
        done.evaluate()
    assert done.eval["precision"] is before


def test_too_few_max_dets_are_pointed_out():
    with pytest.warns(boxscore.InputWarning, match="maxDets is 1"):
        run(boxscore, *random_scene(0), maxDets=[1])
