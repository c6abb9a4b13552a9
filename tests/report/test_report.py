import html
import os
import re
import shutil
import subprocess

import pytest
from PIL import Image

import boxscore
from scenes import random_scene

NAMES = [
    "</script><script>document.title='run'</script>",
    "$x^$",
    "=1+1",
    "\x1b[2J",
    "<img src=x onerror=document.title='run'>",
]
DRIVER = """<script>
const range = document.querySelector("input");
const header = document.querySelectorAll("section .sortable th")[3];
range.value = 0;
range.dispatchEvent(new Event("input", { bubbles: true }));
header.click();
header.click();
const column = [...header.closest("table").tBodies[0].rows].map((row) => row.cells[3].textContent);
addEventListener("load", () => {
  const broken = [...document.images].filter((image) => !image.naturalWidth);
  document.body.append(`[order ${column.join(" ")}] [broken ${broken.length}]`);
});
</script>"""


@pytest.fixture
def result():
    truth, results = random_scene(1)
    for category, name in zip(truth["categories"], NAMES, strict=True):
        category["name"] = name
    return boxscore.evaluate(truth, results)


def test_names_stay_text_in_tables(result):
    assert "\x1b" not in str(result)
    assert "\n'=1+1," in result.per_class.to_csv()
    for shown in (result, result.per_class, result.confusion(), result.curve(NAMES[0])):
        assert "<script" not in shown._repr_html_()


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "."),
        ({"recall": 0.3}, ": PASS"),
        ({"recall": 1}, ": FAIL"),
        ({"require": "precision@recall0.3>=0.99"}, ": FAIL"),
    ],
)
def test_the_verdict(result, options, verdict, tmp_path):
    result.report(tmp_path / "r.html", **options)
    sentence = re.search(r'class="sentence">(.*)</p>', (tmp_path / "r.html").read_text("utf-8"))[1]
    point = (
        result.curve().best_f() if options in ({}, {"recall": 1}) else result.curve().at_recall(0.3)
    )
    assert re.sub("<.*?>", "", sentence).endswith(point.sentence() + verdict)


def test_the_report_leaks_nothing(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (9, 9)).save(tmp_path / "private.jpg")
    (tmp_path / "my labels.csv").write_text(
        "file,class,x1,y1,x2,y2\n" + "../private.jpg,cat,0,0,5,5\n" * 2
    )
    boxscore.evaluate(tmp_path / "my labels.csv", []).report(
        tmp_path / "r.html", images=tmp_path / "images"
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "my labels.csv: 1 duplicate row" in page
    assert "image/jpeg" not in page
    assert tmp_path.name not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_without_a_network(result, tmp_path):
    for name in result.images.file_names:
        Image.new("RGB", (200, 200), "gray").save(tmp_path / name)
    path = tmp_path / "r.html"
    boxscore.compare({NAMES[0]: result, NAMES[4]: result}, replicates=16).report(
        path, images=tmp_path, title="Safe"
    )
    assert not re.search(r'(src|href)="(?!data:)', path.read_text("utf-8"))
    path.write_text(path.read_text("utf-8") + DRIVER, "utf-8")
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile",
    ]
    page = subprocess.run(
        ["chromium", *flags, "--dump-dom", path.as_uri()],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"LD_PRELOAD": ""},  # Chromium hangs under .ci/sanitized's
        timeout=120,
    ).stdout
    assert "<title>Safe</title>" in page
    assert html.escape(NAMES[0], quote=False) in page
    assert f"At threshold 0 it finds {result.curve().tp[-1]} of" in page
    falling = [
        f"{ap:.3f}"
        for ap in sorted(result.per_class["AP"][result.per_class["objects"] > 0], reverse=True)
    ]
    assert f"[order {' '.join(falling)} n/a] [broken 0]" in page
    assert page.count("<figure>") == 2 * len(result.worst_images(12))
