import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import boxscore
from reference import ORIGINAL, load
from scenes import corners, per_image, random_scene

pytestmark = pytest.mark.torch


def as_tensors(seed, kind="bbox"):
    """Batches of one image with float32 corners, as a model gives them."""
    import torch

    truth, results = random_scene(seed, kind)
    coco = load(ORIGINAL, truth)
    sides = coco.loadRes(results), coco
    for pair in per_image(truth, results):
        for record, side in zip(pair, sides, strict=True):
            own = side.imgToAnns[record.pop("image_id")]
            record["boxes"] = corners(own).astype(np.float32)
            if kind == "segm":
                record["masks"] = np.array([side.annToMask(one) for one in own], bool).reshape(
                    -1, 200, 200
                )
        pair[1].pop("area") if seed % 2 else None
        if kind == "bbox" or len(pair[1]["labels"]):  # torchmetrics loses such an image's masks
            yield [
                [{name: torch.from_numpy(values) for name, values in record.items()}]
                for record in pair
            ]


@pytest.mark.parametrize(
    "options",
    [
        {"class_metrics": True, "extended_summary": True},
        {"average": "micro", "class_metrics": True},
        {
            "iou_thresholds": [0.3, 0.5],
            "rec_thresholds": [0.1, 0.5],
            "max_detection_thresholds": [2, 5, 100],
            "box_format": "cxcywh",
        },
        {"iou_type": "segm"},
        {"iou_type": ("bbox", "segm"), "class_metrics": True},
    ],
)
@pytest.mark.parametrize("seed", [0, 3])
def test_the_metric_equals_torchmetrics(options, seed):
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    ours, theirs = boxscore.MeanAveragePrecision(**options), MeanAveragePrecision(**options)
    for batch in as_tensors(seed, "segm" if "iou_type" in options else "bbox"):
        ours.update(*batch)
        theirs.update(*batch)
    torch.testing.assert_close(ours.compute(), theirs.compute(), rtol=0, atol=0)


def test_half_precision_tensors_on_a_graph():
    import torch

    for dtype in (torch.float16, torch.bfloat16):
        boxes = torch.tensor([[0.0, 0, 8, 8]], requires_grad=True).to(dtype) * 2
        record = {
            "boxes": boxes,
            "scores": boxes[:, 2] / 200,
            "labels": torch.tensor([3]),
            "image_id": torch.tensor([7]),
        }
        evaluator = boxscore.Evaluator()
        evaluator.update([record], [record])
        assert (evaluator.compute().map, evaluator.compute().images.ids) == (pytest.approx(1), [7])


def test_in_a_lightning_module(tmp_path):
    import lightning
    import torch

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.metric = boxscore.MeanAveragePrecision()

        def validation_step(self, batch):
            assert "map" in self.metric(*batch)

        def on_validation_epoch_end(self):
            self.log("map", self.metric.compute()["map"])
            self.metric.reset()

    batches, expected = list(as_tensors(3)), boxscore.MeanAveragePrecision()
    for batch in batches:
        expected.update(*batch)
    trainer = lightning.Trainer(accelerator="cpu", logger=False, default_root_dir=tmp_path)
    module, loader = Module(), torch.utils.data.DataLoader(batches, batch_size=None)
    for _ in range(2):
        assert trainer.validate(module, loader) == [
            {"map": expected.clone().compute()["map"].item()}
        ]


def test_two_gloo_ranks(tmp_path):
    script = f"""
import json, sys, torch.distributed, boxscore, scenes
rank = int(sys.argv[1])
meeting = {(tmp_path / "meeting").as_uri()!r}
torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
pairs = scenes.per_image(*scenes.random_scene(1, images=11))
evaluator, metric = boxscore.Evaluator(box_format="xywh"), boxscore.MeanAveragePrecision("xywh")
for found, wanted in (pairs + pairs[:1])[rank::2]:
    evaluator.update([found], [wanted])
    metric.update([found], [wanted])
try:
    boxscore.Evaluator(iou=0.5 + rank / 10).gather()
except boxscore.InputError:
    print(json.dumps([evaluator.gather().compute().metrics, metric.compute()["map_50"].item()]))
"""
    env = (
        os.environ
        | {"PYTHONPATH": str(Path(__file__).parents[1])}
        | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    )
    ranks = [
        subprocess.Popen([sys.executable, "-c", script, rank], stdout=subprocess.PIPE, env=env)
        for rank in "01"
    ]
    expected = boxscore.evaluate(*random_scene(1, images=11))
    for rank in ranks:
        assert json.loads(rank.communicate(timeout=120)[0].splitlines()[-1]) == [
            expected.metrics,
            pytest.approx(expected.map50, abs=2e-3),
        ]
