"""A target tries one random input against an oracle, and says how it went."""

import io
import json
import math
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from pycocotools import mask as reference

from boxscore import InputError, _core, mask
from boxscore.formats.coco import Wanted
from boxscore.formats.xml import Query
from boxscore.masks import Masks, to_segmentations
from fuzz import inputs

SCRATCH = tempfile.TemporaryDirectory()
NEGATIVE_ZERO = re.compile(r"-(?=0\.0\b)")  # Python reads -0 as an integer
PLAIN_LINE = re.compile(rb"(\w+)((?: -?\d{1,20}(?:\.\d{1,20})?){4,9})")


class AmbiguousError(Exception):
    """Readers may differ on this input."""


def attempt(work, refusals=InputError):
    try:
        return work()
    except refusals:
        return None


def decoded(keys):
    return [keys[1][code] for code in keys[0]]


def comparable(columns):
    """With keys and masks by their values."""
    if "mask_data" in columns:
        masks = Masks.from_core(columns.pop("masks"), columns.pop("mask_data"))
        columns["masks"] = str(to_segmentations(masks))
    return {
        n: decoded(c)
        if n in ("images", "classes") or isinstance(c, tuple)
        else np.array(c).tolist()
        for n, c in columns.items()
        if n not in ("absent", "present", "incomplete")
    }


def through_python(text, lines, wanted):
    def distinct(pairs):
        if len(dict(pairs)) < len(pairs):
            raise AmbiguousError
        return dict(pairs)

    content = text.decode("utf-8-sig")
    parts = [line for line in content.split("\n") if line.strip(" \t\r")] if lines else [content]
    try:
        values = [json.loads(part, object_pairs_hook=distinct) for part in parts]
    except ValueError:
        if lines:  # boxscore also takes lines that make a list of records once they are joined
            json.loads(f"[{','.join(parts)}]")
            raise AmbiguousError from None
        raise
    whole = values if lines else values[0]
    sections = whole if isinstance(whole, dict) else {"annotations": 0 if whole is None else whole}
    annotations, images = (
        [] if sections.get(n) is None else sections[n] for n in ("annotations", "images")
    )
    return comparable(_core.read_annotations(annotations, wanted)), comparable(
        _core.read_images(images)
    )


def fuzz_json(rng):
    valid, lines = inputs.json_text(rng)
    text, scored = inputs.mutated(rng, valid), rng.random() < 0.5
    wanted = Wanted(scored, not scored, rng.random() < 0.5, rng.random() < 0.5)

    def ours():
        reader = _core.JsonReader(np.frombuffer(text, np.uint8).copy(), wanted, True, lines)
        read = reader.read(1 << 40, rng.choice([7, 60, 300, 1 << 16]), rng.choice([1, 1, 3]))
        assert all(isinstance(json.loads(extra), list) for _, extra in read["extras"])
        return comparable(read["annotations"]), comparable(read["images"])

    found = attempt(ours)
    try:
        expected = attempt(lambda: through_python(text, lines, wanted), ValueError)
    except AmbiguousError:
        return "ambiguous"
    assert NEGATIVE_ZERO.sub("", str(found)) == NEGATIVE_ZERO.sub("", str(expected)), (
        text,
        found,
        expected,
    )
    return "refused" if found is None else "read"


def fuzz_masks(rng):
    height, width = rng.randrange(1, 40), rng.randrange(1, 40)
    reach = rng.choice([50, 50, 50, 2000, 1e9, 1e300])
    outlines = [
        [
            round(rng.uniform(-reach / 4, reach), rng.randrange(3))
            for _ in range(2 * rng.randrange(3, 8))
        ]
        for _ in range(2)
    ]
    rles = attempt(lambda: mask.frPyObjects(outlines, height, width))
    if reach <= 2000:  # the reference allocates by the coordinates
        assert rles == reference.frPyObjects(outlines, height, width), outlines
    if rles is None:
        return "refused"
    size = rng.choice([[height, width]] * 8 + [[width, height], [0, 0], [2**31, 1]])
    counts = inputs.mutated(rng, rles[0]["counts"])
    cuts = sorted(rng.randrange(height * width + 1) for _ in range(rng.randrange(6)))
    runs = np.diff([0, *cuts, height * width + rng.choice([0, 0, 0, 1, -1, 2**32])]).tolist()
    rle = {"size": size, "counts": rng.choice([counts, counts, runs])}
    pixels = attempt(lambda: mask.decode(rle))
    if pixels is None:
        return "refused"
    theirs = reference.frPyObjects(rle, *size) if rle["counts"] is runs else rle
    assert np.array_equal(pixels, reference.decode(theirs)), rle
    clean = reference.encode(pixels)
    assert (mask.area(rle), mask.toBbox(rle).tolist()) == (
        pixels.sum(),
        reference.toBbox(clean).tolist(),
    ), rle
    if size == [height, width]:
        assert (
            mask.iou([rle], rles, [0, 1]).tolist() == reference.iou([clean], rles, [0, 1]).tolist()
        ), rle
        assert mask.merge([rle, rles[1]], True) == reference.merge([clean, rles[1]], True), rle
    return "read"


def on_disk(text):
    path = Path(SCRATCH.name) / "input"
    path.write_bytes(text)
    return [bytes(path)]


def fuzz_text(rng):
    """Where every line is a word and plain numbers, they must be those that `float` gives."""
    text = inputs.mutated(rng, inputs.text_lines(rng))
    read = attempt(lambda: _core.read_text_rows(on_disk(text), 1), (InputError, UnicodeError))
    if read is not None:
        assert np.isfinite(read["numbers"]).all() and read["counts"].sum() == len(
            read["numbers"]
        ), text
    lines = [
        PLAIN_LINE.fullmatch(line)
        for line in re.split(rb"\r?\n", text.replace(b"\t", b" "))
        if line
    ]
    if not all(lines):
        return "refused" if read is None else "read"
    assert decoded(read["labels"]) == [line[1].decode() for line in lines], text
    assert read["numbers"].tolist() == [
        float(word) for line in lines for word in line[2].split()
    ], text
    return "compared"


def through_element_tree(text):
    def field(elements, name):
        values = []
        for element in elements:
            values += [value for key, value in element.items() if key.lower() == name]
            values += [
                (c.text or "") + "".join(g.tail or "" for g in c)
                for c in element
                if c.tag.lower() == name
            ]
        if len(values) > 1:
            raise AmbiguousError
        return "".join(values).strip(" \t\r\n")

    root, rows = ElementTree.fromstring(text), []
    for element in (child for child in root if child.tag.lower() == "object"):
        number = field([child for child in element if child.tag.lower() == "box"], "x")
        if number and not re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d\d)?", number, re.ASCII):
            raise AmbiguousError
        rows.append((field([element], "name"), float(number or math.nan)))
    if root.tag.lower() != "root" or b"\r" in text:
        raise AmbiguousError
    return rows


def fuzz_xml(rng):
    """boxscore may accept what is not strictly XML, but must read all that is."""
    text, queries = (
        inputs.mutated(rng, inputs.xml_text(rng)),
        [Query("root"), Query("root/object", ("name",), ("box/x",))],
    )
    tables = attempt(
        lambda: _core.read_xml_tables(on_disk(text), queries, -1, 0, 1), (InputError, UnicodeError)
    )
    expected = attempt(lambda: through_element_tree(text), (ElementTree.ParseError, AmbiguousError))
    if expected is None:
        return "refused" if tables is None else "read"
    assert tables is not None, text
    _, (names,), (numbers,) = tables[1]
    assert str(list(zip(decoded(names), numbers.tolist(), strict=True))) == str(expected), text
    return "compared"


def fuzz_images(rng):
    """Whatever size the core finds in a sound file is Pillow's."""
    size, sound = (rng.randrange(1, 300), rng.randrange(1, 9)), io.BytesIO()
    Image.new("L", size).save(sound, rng.choice(["PNG", "JPEG"]))
    content = inputs.mutated(rng, sound.getvalue())
    found = tuple(_core.read_image_sizes(on_disk(content), 1))
    assert content != sound.getvalue() or found == size, content
    return "refused" if math.isnan(found[0]) else "read"


TARGETS = {
    "images": fuzz_images,
    "json": fuzz_json,
    "masks": fuzz_masks,
    "text": fuzz_text,
    "xml": fuzz_xml,
}
