import json
import subprocess
import sys
from pathlib import Path

import pytest

import boxscore
from boxscore.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
TRUTH, GOOD, WEAK, RAW = (
    str(EXAMPLES / f"{name}.json") for name in ("truth", "detections", "smaller-model", "raw")
)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main([*map(str, arguments), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status == 2 else json.loads(out)

    return run


def test_eval(command):
    answer = command("eval", TRUTH, RAW)
    assert answer.keys() == {"metrics", "per_class", "protocol", "warnings"}
    assert (answer["metrics"], answer["protocol"]["comparable"]) == (
        boxscore.evaluate(TRUTH, RAW).metrics,
        True,
    )
    assert "--nms" in answer["warnings"][0]
    flags = [
        "--protocol",
        "VOC07",
        "--iou",
        "car=0.7,dog=0.3",
        "--nms",
        "0.5",
        "--soft-nms",
        "linear",
        "--min-score",
        "0.1",
        "--max-detections",
        "3",
    ]
    options = {
        "iou": {"car": 0.7, "dog": 0.3},
        "nms": boxscore.NMS(0.5, 0.1, method="linear"),
        "max_detections": 3,
    }
    assert (
        command("eval", TRUTH, RAW, *flags)["metrics"]
        == boxscore.evaluate(TRUTH, RAW, protocol="voc07", **options).metrics
    )


def test_requirements_and_baselines(command):
    command(
        "eval",
        TRUTH,
        GOOD,
        "--require",
        "AP50>=0.7",
        "--require",
        "person:precision@recall0.8>=0.6",
    )
    assert not command("eval", TRUTH, GOOD, "--require", "AP50>=0.99", status=1)["requirements"][0][
        "passed"
    ]
    Path("good.json").write_text(
        json.dumps(command("eval", TRUTH, GOOD, "--save", "good.boxscore"))
    )
    for baseline in ("good.json", "good.boxscore", GOOD):
        command("eval", TRUTH, WEAK, "--baseline", baseline, status=1)
        command("eval", TRUTH, WEAK, "--baseline", baseline, "--max-drop", 0.5)


def test_threshold(command):
    result = boxscore.evaluate(TRUTH, GOOD)
    result.save("saved")
    assert (
        command("threshold", "saved", "--recall", 0.8)["point"]
        == result.curve().at_recall(0.8).to_dict()
    )
    assert (
        command("threshold", TRUTH, GOOD, "--class", "dog", "--knee")["point"]
        == result.curve("dog").knee().to_dict()
    )
    priced = command(
        "threshold",
        "saved",
        "--miss",
        "person=9,*=2",
        "--false-alarm",
        1,
        "--per-class",
        "--plot",
        "cost.svg",
    )
    assert priced["point"]["cost"] == result.min_cost({"person": 9, "*": 2}, 1, per_class=True).cost
    assert "the best is" in command("threshold", "saved", "--recall", 1, status=1)["summary"][0]


def test_compare_sweep_and_check(command):
    compared = command(
        "compare",
        TRUTH,
        f"big={GOOD}",
        WEAK,
        "--replicates",
        50,
        "--require",
        "AP>=baseline",
        status=1,
    )
    assert (compared["best"], [row["passed"] for row in compared["requirements"]]) == (
        "big",
        [True, False],
    )
    assert (
        command("sweep", TRUTH, RAW, "--ious", "0.9,0.4", "--plot", "sweep.png")["best"]["iou"]
        == 0.4
    )
    checked = command("check", TRUTH, RAW)
    assert (checked["statistics"]["objects"], len(checked["warnings"])) == (313, 1)


def test_convert(command):
    command("convert", TRUTH, "truth.parquet")
    command("convert", GOOD, "found.parquet", "--predictions")
    command("convert", "truth.parquet", "truth.json")
    command("convert", "found.parquet", "found.json", "--truth", "truth.parquet")
    assert (
        command("eval", "truth.json", "found.json")["metrics"]
        == boxscore.evaluate(TRUTH, GOOD).metrics
    )
    assert "this is an input" in command("convert", "truth.json", "./truth.json", status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", TRUTH, "nothing.json"], "nothing.json: no such file"),
        (["eval", GOOD, TRUTH], "truth.json: annotations record 0: score: missing"),
        (["eval", TRUTH], "expected ground truth and predictions"),
        (["eval", TRUTH, GOOD, "--require", "AP=1"], "cannot read the requirement"),
        (["eval", TRUTH, GOOD, "--report", "nowhere/r.html"], "cannot be written"),
        (["threshold", TRUTH, GOOD, "--miss", 1], "false_alarm"),
        (["compare", TRUTH, GOOD], "two or more"),
    ],
)
def test_bad_input_exits_with_2(command, arguments, message):
    assert message in command(*arguments, status=2)


def test_run_passes_arguments_and_the_status(tmp_path):
    (tmp_path / "beside.py").write_text("from pycocotools.coco import COCO")
    (tmp_path / "script.py").write_text(
        "import sys, beside\nprint(__name__, beside.COCO.__module__, sys.argv[1:])\nsys.exit(7)"
    )
    done = subprocess.run(
        [sys.executable, "-m", "boxscore", "run", tmp_path / "script.py", "--json", "-m"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (7, "__main__ boxscore.compat.coco ['--json', '-m']\n")


def test_voc_needs_no_other_option(command, data, voc2007):
    assert (
        command(
            "eval", voc2007 / "Annotations", data / "voc2007-test/yolov2", "--protocol", "voc07"
        )["metrics"]["AP"]
        == 0.7213806028350517
    )
