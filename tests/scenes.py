"""Seeded data sets that are full of ties, crowds, and empty images and classes."""

import json

import numpy as np
from pycocotools import mask as reference_mask

SIDE = 200


def random_box(rng, grid):
    """A coarse grid gives tied IoUs, IoUs at a threshold, and areas at a range's bound."""
    sizes = rng.choice([8, 16, 32, 32, 48, 96, 96, 120], 2) if grid else rng.uniform(2, 130, 2)
    corner = rng.integers(0, 8, 2) * 8 if grid else rng.uniform(0, 70, 2)
    return [*map(float, corner), *map(float, sizes)]


def near(rng, box, grid):
    if grid:
        return np.maximum(box + rng.choice([0, 0, 0, 4, -4, 8], 4), [0, 0, 4, 4]).tolist()
    return np.abs(box + rng.normal(0, 0.08, 4) * np.tile(box[2:], 2)).tolist()


def polygon(rng, box):
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 14)))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return (box[:2] + (circle + 1) / 2 * box[2:]).round(2).ravel().tolist()


def rle(outline):
    found = reference_mask.frPyObjects([outline], SIDE, SIDE)[0]
    return found | {"counts": found["counts"].decode()}


def uncompressed(outline):
    pixels = reference_mask.decode(rle(outline)).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0, append=2))
    return {"size": [SIDE, SIDE], "counts": np.diff(edges, prepend=0).tolist()}


def pose(rng, box, hidden):
    shares = np.random.default_rng(0).random((17, 2)) + rng.normal(0, 0.02, (17, 2))
    seen = (rng.random(17) >= hidden) * 2
    return np.column_stack([box[:2] + shares * box[2:], seen]).ravel().tolist()


def random_scene(
    seed, kind="bbox", images=12, classes=4, objects=6, predictions=20, crowds=0.1, ties=True
):
    """A COCO data set and its results, both shuffled. The counts are the most for an image."""
    rng = np.random.default_rng(seed)
    grid = ties and seed % 2 == 0
    image_ids = rng.choice(100_000, images, replace=False).tolist()
    class_ids = (1 + rng.choice(10 * classes, classes + 1, replace=False)).tolist()
    annotations, results = [], []
    for image in image_ids:
        own = []
        for _ in range(rng.integers(0, objects + 1)):
            box, crowd = random_box(rng, grid), int(rng.random() < crowds)
            record = {
                "image_id": image,
                "category_id": class_ids[rng.integers(classes)],
                "bbox": box,
            }
            record |= {"iscrowd": crowd, "area": box[2] * box[3]}
            if kind == "segm":
                outlines = [polygon(rng, box) for _ in range(rng.choice([1, 1, 2]))]
                record["segmentation"] = uncompressed(outlines[0]) if crowd else outlines
            elif kind == "keypoints":
                points = record["keypoints"] = pose(rng, box, rng.choice([0.3, 0.3, 1]))
                record["num_keypoints"] = int(np.count_nonzero(points[2::3]))
            own.append(record)
        annotations += own
        for _ in range(rng.integers(0, predictions + 1)):
            box, label = random_box(rng, grid), class_ids[rng.integers(classes + 1)]
            if own and rng.random() < 0.7:
                wanted = own[rng.integers(len(own))]
                box = near(rng, wanted["bbox"], grid)
                label = wanted["category_id"] if rng.random() < 0.85 else label
            score = float(rng.integers(1, 20) / 20 if ties and seed % 3 else rng.random())
            record = {"image_id": image, "category_id": label, "score": score}
            if kind == "segm":
                record["segmentation"] = rle(polygon(rng, box))
            elif kind == "keypoints":
                record["keypoints"] = pose(rng, box, 0)
            else:
                record["bbox"] = box
            results.append(record)
    rng.shuffle(annotations)
    rng.shuffle(results)
    truth = {
        "info": {},
        "images": [
            {"id": i, "width": SIDE, "height": SIDE, "file_name": f"im{i}.jpg"} for i in image_ids
        ],
        "annotations": [record | {"id": n} for n, record in enumerate(annotations, 1)],
        "categories": [
            {"id": key, "name": f"c{key}", "supercategory": f"s{key % 2}"} for key in class_ids
        ],
    }
    return truth, results


def corners(records):
    boxes = np.array([record["bbox"] for record in records]).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def column(records, field):
    return np.array([record[field] for record in records])


def as_rows(results):
    return np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results])


def per_image(truth, results):
    """Pairs of dicts as torchmetrics takes them, with xywh boxes."""
    pairs = []
    for image in truth["images"]:
        found, wanted = (
            [r for r in side if r["image_id"] == image["id"]]
            for side in (results, truth["annotations"])
        )
        shared = [
            {
                "image_id": image["id"],
                "boxes": column(side, "bbox").reshape(-1, 4),
                "labels": column(side, "category_id").astype(int),
            }
            for side in (found, wanted)
        ]
        shared[0]["scores"] = column(found, "score")
        shared[1] |= {"iscrowd": column(wanted, "iscrowd"), "area": column(wanted, "area")}
        pairs.append(tuple(shared))
    return pairs


def saved(folder, truth, results):
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(map(str, paths))
