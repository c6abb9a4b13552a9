"""Real clients, run by clients.py once as they are and once under `boxscore run`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from scenes import random_scene, saved

SCRIPT = Path(__file__).with_name("clients.py")


def answers(folder, names):
    for kind in ("bbox", "segm"):
        (folder / kind).mkdir()
        saved(folder / kind, *random_scene(3, kind))
    found = []
    for prefix in ([], ["-m", "boxscore", "run"]):
        subprocess.run(
            [sys.executable, *prefix, SCRIPT, folder, *names], check=True, stdout=subprocess.DEVNULL
        )
        found.append(json.loads((folder / "answers.json").read_text()))
    assert [answer.pop("library") for answer in found] == ["pycocotools", "boxscore"]
    return found


def test_tidecv(tmp_path):
    plain, patched = answers(tmp_path, ["tide"])
    assert patched == plain


@pytest.mark.torch
def test_clients_that_need_torch(tmp_path):
    plain, patched = answers(
        tmp_path, ["torchmetrics", "coco_detection", "coco_eval", "sahi", "ultralytics"]
    )
    assert len(plain["ultralytics"]) > 3
    assert patched.pop("ultralytics") == pytest.approx(plain.pop("ultralytics"), abs=1e-12)
    assert patched == plain
