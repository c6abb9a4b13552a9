import subprocess
import sys
import types

import pycocotools.coco
import pycocotools.mask

import boxscore


def test_patch_reaches_earlier_imports_and_is_reversible(monkeypatch):
    client = types.ModuleType("client")
    original = client.COCO = pycocotools.coco.COCO
    client.mask_utils = pycocotools.mask
    monkeypatch.setitem(sys.modules, "client", client)
    with boxscore.patch():
        from pycocotools.cocoeval import COCOeval, maskUtils

        assert (client.COCO, COCOeval) == (boxscore.COCO, boxscore.COCOeval)
        assert client.mask_utils.encode is maskUtils.encode is boxscore.mask.encode
        assert not hasattr(sys.modules["pycocotools"], "__version__")
    assert client.COCO is original is sys.modules["pycocotools.coco"].COCO
    boxscore.patch()
    boxscore.patch()
    boxscore.unpatch()
    assert client.COCO is original is sys.modules["pycocotools.coco"].COCO


def test_patch_works_where_nothing_is_installed():
    script = """
import sys, boxscore, importlib.metadata, importlib.util
boxscore.patch()
sys.path[:] = [path for path in sys.path if "site-packages" not in path]
import pycocotools.mask, lvis
from faster_coco_eval import COCO, COCOeval_faster
assert importlib.util.find_spec("pycocotools") and pycocotools.mask.iou is boxscore.mask.iou
print(importlib.metadata.version("pycocotools"), importlib.metadata.version("faster-coco-eval"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2.0.11 1.8.1\n"
