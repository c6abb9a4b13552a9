"""Reading ground truth in each format: a million rows, or 5,000 files."""

import json
from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image

import boxscore
from benchmarks.workloads import COCO, HEIGHT, WIDTH, DataSet, Workload

MILLION = Workload(50_000, 80, 1_000_000, 50_000, polygons=False)
NAMES = [f"class{number}" for number in range(COCO.classes)]
IN_FILES = ("yolo", "voc", "text")
SIZE = np.array([WIDTH, HEIGHT] * 2)


def by_image(data):
    """Each image's name, and the class number and corners of its objects."""
    ends = data.slots.searchsorted(np.arange(len(data.image_ids)), "right")
    for key, rows in zip(data.image_ids, np.split(data.objects, ends[:-1]), strict=True):
        corners = np.hstack([rows[:, 1:3], rows[:, 1:3] + rows[:, 3:5]]).round(2)
        yield (
            f"im{key}",
            list(zip((rows[:, 6] - 1).astype(int).tolist(), corners.tolist(), strict=True)),
        )


def yolo_line(label, box):
    centred = np.array(
        [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]]
    )
    return f"{label} " + " ".join(f"{value:.6f}" for value in centred / SIZE)


def voc_file(name, objects):
    def element(label, box):
        corners = "".join(
            f"<{t}>{int(v) + 1}</{t}>"
            for t, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        )
        return (
            f"<object>\n<name>{NAMES[label]}</name><pose>Left</pose><truncated>0</truncated>"
            f"<difficult>0</difficult>\n<bndbox>{corners}</bndbox>\n</object>\n"
        )

    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>"
    return (
        f"<annotation><filename>{name}.jpg</filename>"
        f"{size}\n{''.join(element(*o) for o in objects)}</annotation>"
    )


def cvat_lines(data):
    labels = "".join(f"<label><name>{name}</name></label>" for name in NAMES)
    yield f"<annotations><version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    for number, (name, objects) in enumerate(by_image(data)):
        yield f'<image id="{number}" name="{name}.jpg" width="{WIDTH}" height="{HEIGHT}">'
        for label, (a, b, c, d) in objects:
            yield (
                f'  <box label="{NAMES[label]}" occluded="0" xtl="{a}" ytl="{b}" xbr="{c}" '
                f'ybr="{d}" z_order="0"/>'
            )
        yield "</image>"
    yield "</annotations>"


def open_images_lines(data):
    yield (
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,"
        "IsGroupOf,IsDepiction,IsInside"
    )
    for name, objects in by_image(data):
        for label, (a, b, c, d) in objects:
            yield (
                f"{name},xclick,/m/{label},1,{a / WIDTH:.6f},{c / WIDTH:.6f},{b / HEIGHT:.6f},"
                f"{d / HEIGHT:.6f},0,0,0,0,0"
            )


def write(kind, folder, scale):
    import pandas

    data = DataSet((COCO if kind in IN_FILES else MILLION).scaled(scale))
    path = folder / kind
    if kind in IN_FILES:
        path.mkdir()
        for name, objects in by_image(data):
            if kind == "voc":
                (path / f"{name}.xml").write_text(voc_file(name, objects))
            else:
                lines = [
                    yolo_line(*o) if kind == "yolo" else f"{NAMES[o[0]]} {' '.join(map(str, o[1]))}"
                    for o in objects
                ]
                (path / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    if kind == "yolo":
        (path / "data.yaml").write_text(f"nc: {len(NAMES)}\nnames: [{', '.join(NAMES)}]\n")
        (folder / "pictures").mkdir()
        for name, _ in by_image(data):
            Image.new("1", (WIDTH, HEIGHT)).save(folder / "pictures" / f"{name}.png")
    elif kind in ("cvat.xml", "openimages.csv"):
        with path.open("w") as file:
            file.writelines(
                f"{line}\n"
                for line in (cvat_lines if kind == "cvat.xml" else open_images_lines)(data)
            )
    elif kind == "coco.json":
        path.write_text(json.dumps(data.truth()))
    elif kind in ("table.parquet", "table.csv"):
        boxscore.write(boxscore.read_truth(data.truth()), folder / "table.parquet")
        pandas.read_parquet(folder / "table.parquet").to_csv(folder / "table.csv", index=False)
    elif kind == "rows.npy":
        np.save(path, data.objects[:, [0, 6, 1, 2, 3, 4]])


def prepare(kind, cache, scale=1):
    folder = cache / f"{kind}-{scale}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True)
        write(kind, folder, scale)
        (folder / "done").touch()
    return folder / kind


def read(name, path):
    kind, pictures = path.name, path.parent / "pictures"
    if name == "boxscore":
        for module in ("arrow", "sidecars", "xml", "yolo"):
            import_module(f"boxscore.formats.{module}")
        import_module("yaml")
        options = {"box_format": "xywh"} if kind == "rows.npy" else {}
        if kind == "yolo":
            options = {"image_sizes": pictures}
        return lambda: [len(boxscore.read_truth(path, **options))]
    if name == "hotcoco":
        coco = import_module("hotcoco").COCO
        load = {
            "yolo": partial(coco.from_yolo, images_dir=str(pictures)),
            "voc": coco.from_voc,
            "cvat.xml": coco.from_cvat,
            "openimages.csv": coco.from_oid,
            "coco.json": coco,
        }[kind]
        return lambda: [len(load(str(path)).get_ann_ids())]
    if name == "globox":
        sets = import_module("globox").AnnotationSet
        load = {
            "yolo": partial(sets.from_yolo_darknet, image_folder=pictures, image_extension=".png"),
            "voc": sets.from_pascal_voc,
            "text": sets.from_txt,
            "cvat.xml": sets.from_cvat,
            "coco.json": sets.from_coco,
        }[kind]
        return lambda: [load(path).nb_boxes()]
    data_set = import_module("supervision").DetectionDataset
    load = partial(data_set.from_yolo, str(pictures), str(path), str(path / "data.yaml"))
    return lambda: [sum(map(len, load().annotations.values()))]


def among(*names):
    return {name: partial(read, name) for name in ("boxscore", *names)}


READERS = {
    "coco.json": among("hotcoco", "globox"),
    "yolo": among("hotcoco", "globox", "supervision"),
    "voc": among("hotcoco", "globox"),
    "text": among("globox"),
    "cvat.xml": among("hotcoco", "globox"),
    "openimages.csv": among("hotcoco"),
    "table.csv": among(),
    "table.parquet": among(),
    "rows.npy": among(),
}
