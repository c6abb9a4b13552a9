"""Runs pycocotools and the drop-in alike."""

import copy
from types import SimpleNamespace

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pycocotools.mask

ORIGINAL = SimpleNamespace(
    COCO=pycocotools.coco.COCO, COCOeval=pycocotools.cocoeval.COCOeval, mask=pycocotools.mask
)


def load(api, truth):
    if isinstance(truth, str):
        return api.COCO(truth)
    coco = api.COCO()
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    return coco


def evaluator(api, truth, results, kind="bbox", cls=None, **params):
    coco = load(api, truth)
    found = (cls or api.COCOeval)(coco, coco.loadRes(copy.deepcopy(results)), kind)
    vars(found.params).update(copy.deepcopy(params))
    return found


def finish(found, summarize=True):
    found.evaluate()
    found.accumulate()
    if summarize:
        found.summarize()
    return found


def run(api, truth, results, kind="bbox", summarize=True, **params):
    return finish(evaluator(api, truth, results, kind, **params), summarize)


def assert_same_totals(ours, theirs):
    for name in ("precision", "recall", "scores", "counts"):
        np.testing.assert_array_equal(ours.eval[name], theirs.eval[name], err_msg=name, strict=True)
    np.testing.assert_array_equal(ours.stats, theirs.stats)


def assert_same_records(ours, theirs):
    assert len(ours) == len(theirs)
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_equal(one, other)
