"""Makes the example files: synthetic objects, and what two synthetic detectors make of them."""

import json
from pathlib import Path

import numpy as np

import boxscore

NAMES = ["person", "car", "bicycle", "dog"]
SIZE = np.array([640, 480])


def random_box(rng):
    sides = np.clip(70 * rng.lognormal(0, 0.6) * rng.lognormal(0, 0.25, 2), 8, 400)
    return np.r_[rng.random(2) * (SIZE - sides), sides]


def detect(rng, objects, images, skill):
    """Raw predictions: several boxes on each object that is seen, and some on nothing."""
    rows = []
    for record in objects:
        box, label = np.array(record["bbox"]), record["category_id"]
        confidence = rng.beta(2 * skill * (box[2] * box[3]) ** 0.25 / 4, 1.5)
        label = label if rng.random() < 0.96 else rng.integers(1, 5)
        for _ in range(rng.integers(2, 7) * (confidence > 0.2)):
            error = rng.normal(0, 0.09 / skill, 4)
            score = confidence * np.exp(-2 * np.abs(error).sum() * skill / 3)
            rows.append([record["image_id"], *(box + error * np.tile(box[2:], 2)), score, label])
    for image in images:
        rows += [
            [image["id"], *random_box(rng), rng.beta(0.7, 4.5), rng.integers(1, 5)]
            for _ in range(6)
        ]
    return np.array(rows)


def save(name, content):
    text = json.dumps(content, separators=(",", ":")).replace("},{", "},\n{")
    Path(__file__).with_name(name).write_text(text + "\n")


def save_results(name, rows):
    save(
        name,
        [
            {
                "image_id": int(image),
                "category_id": int(label),
                "bbox": np.round(box, 1).tolist(),
                "score": round(score, 3),
            }
            for image, *box, score, label in rows.tolist()
        ],
    )


rng = np.random.default_rng(0)
images = [{"id": n, "file_name": f"{n:04}.jpg", "width": 640, "height": 480} for n in range(1, 61)]
objects = [
    {
        "image_id": image["id"],
        "category_id": int(rng.choice([1, 1, 1, 2, 2, 3, 4])),
        "bbox": random_box(rng).round(1).tolist(),
    }
    for image in images
    for _ in range(rng.poisson(5))
]
for number, record in enumerate(objects, 1):
    record.update(id=number, area=round(record["bbox"][2] * record["bbox"][3]), iscrowd=0)
categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
save("truth.json", {"images": images, "annotations": objects, "categories": categories})
raw, weaker = (detect(rng, objects, images, skill) for skill in (1.2, 0.9))
save_results("raw.json", raw)
for name, rows in (("detections.json", raw), ("smaller-model.json", weaker)):
    save_results(
        name,
        rows[
            boxscore.nms(rows[:, 1:5], rows[:, 5], 0.5, rows[:, 6], rows[:, 0], box_format="xywh")
        ],
    )
