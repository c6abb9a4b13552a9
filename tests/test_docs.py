"""Runs the examples of each page in order, and checks the output that it quotes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from boxscore.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?<!<!-- not run -->\n)^```(python|sh|text)\n(.*?)^```", re.DOTALL | re.MULTILINE
)


def run_page(text, capsys):
    names, output = {}, ""
    for kind, code in BLOCK.findall(text):
        if kind == "text":
            assert code in output
        elif kind == "python":
            exec(code, names)
        for command in re.split(r"\n| && ", code) if kind == "sh" else ():
            if command.startswith("boxscore "):
                assert main(shlex.split(command)[1:]) == 0, command
        output = capsys.readouterr().out


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    from matplotlib import pyplot

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    text = page.read_text("utf-8")
    run_page(text, capsys)
    for link in re.findall(r'(?:\]\(|src=")([\w/.-]+)', text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("name", ["voc2007", "txl-pbc"])
def test_the_walk_through_on_real_data(name, data, voc2007, capsys):
    voc, cells = data / "voc2007-test", data / "txl-pbc-yolo"
    sizes = f" --protocol yolo --image-sizes {cells}/derived/image_sizes_test.csv"
    truth, ours, other, options, required, images = {
        "voc2007": (
            voc2007 / "Annotations",
            voc / "yolov2",
            voc / "yolov3",
            " --protocol voc07",
            "0.3",
            "",
        ),
        "txl-pbc": (
            cells / "data.yaml",
            *[cells / "predictions_test.json"] * 2,
            sizes,
            "0.9",
            f" --images {cells}/images/test",
        ),
    }[name]
    text = (ROOT / "docs/threshold.md").read_text("utf-8").partition("## Operating points")[0]
    for old, new in {
        "```text": "```quoted",
        "recall 0.8": "recall 0.7",
        "recall0.8": "recall0.7",
        "examples/truth.json": truth,
        "examples/raw.json": f"{ours}{options}",
        "examples/smaller-model.json": f"{other}{options} --replicates 50",
        ">=0.9": f">={required}",
        "report.html": f"report.html{images}",
    }.items():
        text = text.replace(old, str(new))
    run_page(text, capsys)
    assert ("<figure>" in Path("report.html").read_text("utf-8")) == bool(images)
