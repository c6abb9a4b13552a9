import json
from pathlib import Path

import numpy as np
import pytest

import boxscore
from boxscore import InputError
from scenes import random_scene


@pytest.fixture
def path(tmp_path):
    boxscore.evaluate(*random_scene(0, "segm", images=3), geometry="mask").save(tmp_path / "saved")
    return tmp_path / "saved"


def rewritten(path, **arrays):
    other = path.with_name("other.npz")
    with np.load(path) as file:
        np.savez(other, **dict(file) | arrays)
    return other


def test_a_damaged_file_is_refused_or_reads_the_same(path):
    whole, expected = path.read_bytes(), boxscore.load(path).to_dict()
    for at in range(0, len(whole), 61):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                np.testing.assert_equal(boxscore.load(path).to_dict(), expected)
            except InputError as error:
                assert str(path) in str(error)


def test_numbers_out_of_range_never_reach_the_core(path):
    with np.load(path) as file:
        arrays = dict(file)
    for name in (
        "labels",
        "kinds",
        "match_predictions",
        "match_objects",
        "prediction_starts",
        "object_labels",
    ):
        for array in (arrays[name] + 60000, arrays[name][1:], arrays[name].astype(float)):
            with pytest.raises(InputError, match="damaged"):
                boxscore.load(rewritten(path, **{name: array}))
    with pytest.raises(InputError, match="damaged"):
        boxscore.load(rewritten(path, object_mask_data=arrays["object_mask_data"][:9]))
    with pytest.raises(InputError, match="damaged"):
        boxscore.load(rewritten(path, scores=np.array([print], object)))


def test_a_newer_file_is_refused(path):
    with pytest.raises(InputError, match="newer boxscore"):
        boxscore.load(
            rewritten(path, boxscore=np.frombuffer(json.dumps({"version": 2}).encode(), np.uint8))
        )


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()

    def fail(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    result = boxscore.load(path)
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(InputError, match="No space"):
        result.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("name", ["result", "evaluator"])
def test_files_of_format_1_open_whole(name):
    """Both hold the case control-bbox."""
    cases = Path(__file__).parents[1] / "cases"
    result = boxscore.Result.load(Path(__file__).with_name(f"format1-{name}.boxscore"))
    expected = boxscore.evaluate(cases / "control-bbox/gt.json", cases / "control-bbox/dt.json")
    assert result.metrics == expected.metrics
    assert result.per_prediction().to_json() == expected.per_prediction().to_json()
