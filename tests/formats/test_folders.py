import json

import pytest
from PIL import Image

import boxscore
from boxscore import InputError
from reference import ORIGINAL, run

VOC = """<annotation><filename>stale.jpg</filename>
<size><width>200</width><height>100</height></size>
<object><name>猫</name><difficult>0</difficult>
<bndbox><xmin>50</xmin><ymin>25</ymin><xmax>150</xmax><ymax>75</ymax></bndbox>
<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox>
</part></object></annotation>"""
CVAT = """<annotations><image name="dir/a.jpg" width="200" height="100">
<polygon label="猫" points="50,25;150,30;99,75"/></image>
<image name="dir/b.jpg" width="200" height="100"/></annotations>"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            Image.new("L", content).save(root / name)
        else:
            (root / name).write_bytes(content.encode())
    return root


TRUTHS = {
    "yolo": {
        "data.yaml": "val: images/val\nnames: {0: no, 1: 猫}",
        "labels/val/a.txt": "1 0.5 0.5 0.5 0.5\n",
        "images/val/a.jpg": (200, 100),
        "images/val/b.PNG": (9, 9),
    },
    "roboflow": {
        "data.yaml": "val: ../valid/images\nnames: [no, 猫]",
        "valid/labels/a.txt": "1 0.25 0.25 0.75 0.3 0.5 0.75",
        "valid/images/a.jpg": (200, 100),
        "valid/images/b.jpg": (9, 9),
    },
    "darknet": {
        "classes.txt": "\ufeffno\r\n猫\r\n",
        "a.txt": "\ufeff\r\n1 0,5 0,5 0,5 0,5\r\n\r\n",
        "b.txt": "",
        "a.jpg": (200, 100),
        "b.jpg": (9, 9),
    },
    "voc": {"Annotations/a.xml": VOC, "Annotations/b.XML": "\ufeff<Annotation/>"},
    "cvat": {"annotations.xml": CVAT},
    "text": {"a.txt": "猫 50 25 150 75\n", "b.txt": "\n"},
    "csv": {"t.csv": "file,class,xmin,ymin,xmax,ymax\na.jpg,猫,50,25,150,75\nb.jpg,,,,,\n"},
}
PREDICTIONS = {
    "text": {"a.txt": "猫 0.1 50 25 150 75\n", "b.txt": "猫;0,9;1;1;5;5\r\n"},
    "comp4": {"comp4_det_test_猫.txt": "a 0.1 50 25 150 75\nb 0.9 1 1 5 5\n"},
    "csv": {
        "p.csv": "image,label,x,y,w,h,confidence\na.jpg,猫,50,25,100,50,0.1\nb.jpg,猫,1,1,5,5,0.9\n"
    },
}


@pytest.mark.parametrize("predictions", PREDICTIONS)
@pytest.mark.parametrize("truth", TRUTHS)
def test_one_hit_and_a_false_alarm_on_an_empty_image(truth, predictions, tmp_path):
    result = boxscore.evaluate(
        write(tmp_path / "t", TRUTHS[truth]), write(tmp_path / "p", PREDICTIONS[predictions])
    )
    assert (result.metrics["APm"], result.map, len(result.images), result.warnings) == (
        pytest.approx(1),
        0.5,
        2,
        [],
    )
    assert result.per_class["猫"]["objects"] == 1


def test_yolo_predictions_and_class_numbering(tmp_path):
    truth = write(tmp_path / "t", TRUTHS["yolo"])
    assert boxscore.evaluate(
        truth, write(tmp_path / "run/labels", {"a.txt": "1 0.5 0.5 0.5 0.5 0.1"})
    ).map == pytest.approx(1)
    record = {"image_id": "a", "bbox": [50, 25, 100, 50], "score": 0.1}
    write(
        tmp_path,
        {
            "from1.json": json.dumps([record | {"category_id": 2}]),
            "either.json": json.dumps([record | {"category_id": 1}]),
        },
    )
    assert boxscore.evaluate(truth, tmp_path / "from1.json").map == pytest.approx(1)
    with pytest.raises(InputError, match="class_offset"):
        boxscore.evaluate(truth, tmp_path / "either.json")
    assert boxscore.evaluate(truth, tmp_path / "either.json", class_offset=0).map == pytest.approx(
        1
    )


def test_missing_sizes_matter_only_against_pixels(tmp_path):
    truth = write(tmp_path / "t", {"a.txt": "0 0.5 0.5 0.5 0.5"})
    result = boxscore.evaluate(
        truth, write(tmp_path / "labels", {"a.txt": "0 0.5 0.5 0.5 0.5 0.1"})
    )
    assert result.map == pytest.approx(1)
    assert "APs" not in result.metrics
    pixels = [("a", 0, 50, 25, 150, 75, 0.1)]
    with pytest.raises(InputError, match="image_sizes="):
        boxscore.evaluate(truth, pixels)
    assert boxscore.evaluate(truth, pixels, image_sizes=(200, 100)).map == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"icc_profile": bytes(9000)}])
@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "webp"])
def test_the_size_of_an_image(suffix, options, tmp_path):
    Image.new("RGB", (700, 259)).save(tmp_path / f"a.{suffix}", **options)
    assert boxscore.read_truth(write(tmp_path, {"a.txt": ""})).images.sizes.tolist() == [[700, 259]]


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_turned_photograph_has_its_displayed_size(suffix, tmp_path):
    truth, exif = write(tmp_path, {"a.txt": "0 0.5 0.5 0.5 0.5"}), Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (100, 200)).save(tmp_path / f"a.{suffix}", exif=exif)
    assert boxscore.read_truth(truth).images.sizes.tolist() == [[200, 100]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.xml",
            '<!DOCTYPE a [<!ENTITY x SYSTEM "secret.txt">]><annotation>&x;</annotation>',
            "entities",
        ),
        ("a.xml", VOC[:-30], "cut short"),
        ("a.xml", VOC.replace("<xmax>150</xmax>", ""), "object 0: xmax: missing"),
        ("a.xml", "<annotation>" + "<a>" * 10_000, "200 nested"),
        ("a.txt", "0 0.5 0.5 0.5 0.5\n0 0.5 nan 0.5 0.5", "line 2: .*finite"),
        ("data.yaml", "names: " + "[" * 100_000, "not valid YAML"),
        ("a.txt", "cat 1 2 3", "line 1: expected a label"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_files(name, content, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        boxscore.read_truth(write(tmp_path, {name: content}))


def test_converted_files_suit_pycocotools(tmp_path):
    truth = boxscore.read_truth(write(tmp_path / "t", TRUTHS["voc"]))
    paths = [str(tmp_path / name) for name in ("t.json", "p.json")]
    boxscore.write(truth, paths[0])
    boxscore.write(
        boxscore.read_predictions(write(tmp_path / "p", PREDICTIONS["text"])), paths[1], truth=truth
    )
    assert run(ORIGINAL, *paths).stats[0] == 0.5


@pytest.mark.parametrize("comment", ["", '<!-- <image name="old"> -->' * 50])
def test_a_large_cvat_file_is_read_in_pieces(comment, tmp_path, threads):
    box = '<box label="c{0}" xtl="{1}" ytl="0" xbr="{1}.5" ybr="1"/>'
    images = [
        f'<image name="{n}.jpg">{comment}{box.format(n % 7, n) * 20}</image>\n' for n in range(4000)
    ]
    truth = boxscore.read_truth(
        write(tmp_path, {"a.xml": f"<annotations>{''.join(images)}</annotations>"})
    )
    assert len(truth) == 80_000
    for row in range(0, 80_000, 19):
        assert (truth.image_keys.at(row), truth.class_keys.at(row), truth.boxes[row, 0]) == (
            f"{row // 20}.jpg",
            f"c{row // 20 % 7}",
            row // 20,
        )
    images[3000] = "<image>"
    with pytest.raises(InputError, match="line 4000"):
        boxscore.read_truth(
            write(tmp_path, {"a.xml": f"<annotations>{''.join(images)}</annotations>"})
        )
