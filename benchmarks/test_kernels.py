"""Single features in one process: `pytest benchmarks`. Each is timed small and large."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import boxscore
from benchmarks import features, workloads
from boxscore import mask

pytestmark = pytest.mark.filterwarnings("ignore")


def drawn(plot):
    return plot(Figure().subplots()).figure.draw_without_rendering()


FEATURES = {
    "curve": lambda result: result.curve().best_f(),
    "operating_points": lambda result: result.operating_points(recall=0.5),
    "min_cost": lambda result: result.min_cost(5, 1, per_class=True),
    "intervals": lambda result: result.intervals(replicates=100),
    "errors": lambda result: result.errors(),
    "confusion": lambda result: result.confusion(),
    "calibration": lambda result: result.calibration(),
    "per_image": lambda result: result.per_image(),
    "per_prediction": lambda result: result.per_prediction(),
    "label_errors": lambda result: result.label_errors(),
    "slices": lambda result: result.slices(lambda name: name[-5]),
    "print": str,
    "plot": lambda result: drawn(result.plot),
    "plot_curve": lambda result: drawn(result.curve().plot),
}


@pytest.fixture(scope="module", params=["small", "coco", "lvis", "raw"])
def inputs(request):
    folder = workloads.prepare(request.param, workloads.CACHE)
    return boxscore.read_truth(folder / "truth.json"), np.load(folder / "rows.npy")


@pytest.mark.parametrize("name", FEATURES)
def test_analysis(benchmark, inputs, name):
    def fresh():
        return (boxscore.evaluate(*inputs),), {}

    benchmark.pedantic(FEATURES[name], setup=fresh, rounds=2)


@pytest.mark.parametrize(
    ("kernel", "workload", "name"),
    [("IOU", "small", n) for n in features.IOU] + [("NMS", "raw", n) for n in features.NMS],
)
def test_kernel(benchmark, kernel, workload, name):
    benchmark.group = kernel
    benchmark(getattr(features, kernel)[name](workloads.prepare(workload, workloads.CACHE)))


@pytest.mark.parametrize("library", ["boxscore", "hotcoco", "pycocotools"])
@pytest.mark.parametrize(
    "name", ["encode", "decode", "area", "toBbox", "iou", "box iou", "merge", "frPyObjects"]
)
def test_mask(benchmark, library, name):
    module = mask if library == "boxscore" else pytest.importorskip(f"{library}.mask")
    boxes = workloads.random_boxes(np.random.default_rng(0), 10, 100)
    outlines = [workloads.outline(box, 24) for box in boxes]
    rles = mask.frPyObjects(outlines, 480, 640)
    arguments = {
        "encode": (mask.decode(rles),),
        "iou": (rles, rles, [0] * 10),
        "box iou": (boxes.tolist(), boxes.tolist(), [0] * 10),
        "frPyObjects": (outlines, 480, 640),
    }
    benchmark.group = name
    benchmark(getattr(module, name.split()[-1]), *arguments.get(name, (rles,)))
