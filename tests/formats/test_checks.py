"""Each mistake warns once. tests/cases has more."""

import pytest

import boxscore
from scenes import random_scene


def padded(truth, results):
    first = results[0]["image_id"]
    return truth, results + [record for record in results if record["image_id"] == first]


def cut(truth, results):
    return truth, [record for record in results if record["score"] > 0.5]


def repeated_object(truth, results):
    return truth | {
        "annotations": [*truth["annotations"], truth["annotations"][0] | {"id": 999}]
    }, results


def unknown_class(truth, results):
    return truth, [results[0] | {"category_id": 12345}, *results[1:]]


def repeated_image(truth, results):
    return truth | {"images": truth["images"] + truth["images"][:2]}, results


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (padded, r"\d+ repeated predictions .first: record \d+.*sampler"),
        (cut, r"lowest of \d+ scores is 0.5.*Export"),
        (repeated_object, r"1 duplicate row .first: record \d+"),
        (unknown_class, "1 prediction with a category_id that the truth lacks, such as 12345"),
        (repeated_image, "2 duplicate image ids"),
    ],
)
def test_mistake(mistake, message):
    scene = random_scene(3, images=40, predictions=8)
    assert boxscore.evaluate(*scene).warnings == []
    with pytest.warns(boxscore.InputWarning, match=message) as caught:
        boxscore.evaluate(*mistake(*scene))
    assert [warning.filename for warning in caught] == [__file__]
