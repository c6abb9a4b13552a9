import gzip
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from boxscore import InputError
from fuzz.targets import TARGETS
from scenes import random_scene, saved


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run_of_the_fuzzer(target, instruction_set):
    assert {TARGETS[target](random.Random(seed)) for seed in range(700)} >= {"read", "refused"}


numbers = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.floats(-5000, 5000, width=32).map(repr),
    st.from_regex(r"-?(0|[1-9][0-9]{0,9})(\.[0-9]{1,24})?", fullmatch=True),
)


@settings(max_examples=200)
@given(st.lists(numbers, min_size=20))
def test_numbers_are_those_of_float(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "numbers.json"
    path.write_text(
        "[" + ",".join(f'{{"image_id":1,"category_id":1,"score":{text}}}' for text in texts) + "]"
    )
    assert boxscore.read_predictions(path).scores.tolist() == list(map(float, texts))


def test_many_numbers_near_a_rounding_tie(tmp_path):
    scores = np.random.default_rng(0).lognormal(0, 4, 200_000)
    texts = [f"{score:.{18 - len(str(int(score)))}f}" for score in scores[::2]] + list(
        map(repr, scores[1::2].tolist())
    )
    (tmp_path / "n.jsonl").write_text(
        "\n".join(
            f'{{"image_id":1,"category_id":1,"score":{text}3}}'.replace("e-053", "e-05")
            for text in texts
        )
    )
    expected = [
        json.loads(line)["score"] for line in (tmp_path / "n.jsonl").read_text().splitlines()
    ]
    assert boxscore.read_predictions(tmp_path / "n.jsonl").scores.tolist() == expected


FORMS = {
    "pretty.json": lambda records: (
        json.dumps(records, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "zipped.JSON.gz": lambda records: gzip.compress(json.dumps(records).encode()),
    "lines.jsonl": lambda records: "\n\n".join(map(json.dumps, records)).encode(),
    "lines.json": lambda records: "\n".join(map(json.dumps, records)).encode(),
    "object.json": lambda records: json.dumps(
        {"model": {"a": [{}, {}]}, "detections": records}
    ).encode(),
    "nested.json": lambda records: json.dumps(
        [r | {"parts": [{"a": '"},{"'}, {"b": float("nan")}]} for r in records]
    ).encode(),
    "escaped.json": lambda records: json.dumps(records).replace("score", "sc\\u006fre").encode(),
    "no suffix": lambda records: json.dumps(records).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_results(name, tmp_path, threads):
    truth, results = random_scene(3, images=150)
    (tmp_path / name).write_bytes(FORMS[name](results))
    assert (
        boxscore.evaluate(truth, tmp_path / name).metrics
        == boxscore.evaluate(truth, results).metrics
    )


def test_a_fault_deep_in_a_large_file_is_named(tmp_path, threads):
    truth, results = random_scene(3, images=300)
    results[2000]["bbox"][2] = "wide"
    with pytest.raises(
        InputError, match=r"results.json: record 2000: bbox: expected a number, got the string"
    ):
        boxscore.evaluate(*saved(tmp_path, truth, results))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("[]".encode("utf-16"), "UTF-8"),
        (b'[{"image_id": 1, "category_id": 1, "score": 1}', "cut short"),
        (b"[] []", "more text"),
        (b'[{"x": ' + b"[" * 300 + b"]" * 300 + b"}]", "200 nested"),
        (gzip.compress(b"[]" * 99, mtime=0)[:-9], "ended"),
        (b'{"images": []}', "expected a list of results"),
    ],
)
def test_damaged_files(content, message, tmp_path):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(InputError, match=f"r.json: .*{message}"):
        boxscore.read_predictions(tmp_path / "r.json")


def test_a_gzip_bomb_is_refused(tmp_path):
    (tmp_path / "r.json.gz").write_bytes(gzip.compress(b" " * 2**24) * 1000)
    with pytest.raises(InputError, match=r"r\.json\.gz: past the limit of 200 times"):
        boxscore.read_predictions(tmp_path / "r.json.gz")
