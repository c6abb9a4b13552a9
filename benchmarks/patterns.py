"""How training frameworks drive pycocotools' API. A batch is its image ids and its results."""

import copy

import numpy as np


def in_batches(api, truth, batches, kind, evaluate, gather):
    evaluator = api.COCOeval(copy.deepcopy(truth), iouType=kind)
    image_ids, blocks = [], []
    for ids, results in batches:
        evaluator.cocoDt = api.COCO.loadRes(evaluator.cocoGt, results) if results else api.COCO()
        evaluator.params.imgIds = list(np.unique(ids))
        entries = np.asarray(evaluate(evaluator))
        blocks.append(entries.reshape(-1, len(evaluator.params.areaRng), len(ids)))
        image_ids += evaluator.params.imgIds
    image_ids, first = np.unique(image_ids, return_index=True)
    evaluator.evalImgs = list(gather(np.concatenate(blocks, 2))[..., first].flatten())
    evaluator.params.imgIds = list(image_ids)
    evaluator._paramsEval = copy.deepcopy(evaluator.params)
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator


def torchvision(api, truth, batches, kind="bbox", gather=lambda entries: entries):
    """Evaluates each batch, merges `evalImgs` and accumulates."""

    def evaluate(evaluator):
        evaluator.evaluate()
        return evaluator.evalImgs

    return in_batches(api, truth, batches, kind, evaluate, gather)


def detr(api, truth, batches, kind="bbox", gather=lambda entries: entries):
    """The same, but with its own loop over the images and classes."""

    def evaluate(evaluator):
        p = evaluator.params
        p.catIds = list(np.unique(p.catIds))
        evaluator._prepare()
        compute = evaluator.computeOks if kind == "keypoints" else evaluator.computeIoU
        evaluator.ious = {(i, c): compute(i, c) for i in p.imgIds for c in p.catIds}
        cap, one = p.maxDets[-1], evaluator.evaluateImg
        return [one(i, c, sizes, cap) for c in p.catIds for sizes in p.areaRng for i in p.imgIds]

    return in_batches(api, truth, batches, kind, evaluate, gather)
