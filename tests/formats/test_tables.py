import numpy as np
import pandas
import pyarrow
import pytest

import boxscore
from boxscore import InputError
from scenes import as_rows, column, corners, random_scene

TRUTH, RESULTS = random_scene(3, crowds=0)
EXPECTED = boxscore.evaluate(TRUTH, RESULTS).metrics
SIDES = ["x_min", "y_min", "x_max", "y_max"]


def frame(records):
    table = pandas.DataFrame(
        {"image_id": column(records, "image_id"), "class_id": column(records, "category_id")}
    )
    table[SIDES] = corners(records)
    return table.assign(score=column(records, "score")) if "score" in records[0] else table


def tuples(records):
    return list(frame(records).itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "form",
    [
        frame,
        tuples,
        lambda r: frame(r).to_dict("list"),
        lambda r: frame(r).to_records(index=False),
        lambda r: pyarrow.table(frame(r)),
    ],
)
def test_tables_in_memory(form):
    assert boxscore.evaluate(form(TRUTH["annotations"]), form(RESULTS)).metrics == EXPECTED


SAVED = {
    "plain": lambda table: table.to_csv(index=False),
    "index": lambda table: table.to_csv(),
    "no header": lambda table: table.to_csv(index=False, header=False),
    "European": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "quoted commas": lambda table: table.to_csv(index=False, decimal=","),
    "tabs": lambda table: table.to_csv(index=False, sep="\t"),
    "Windows": lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
    "capitals": lambda table: table.rename(
        columns=lambda name: f" {name.upper().replace('_', ' ')}"
    ).to_csv(index=False),
    "title and blanks": lambda table: (
        "Résultats, run 3\n\n" + table.to_csv(index=False).replace("\n", "\n,,,,,,\n\n", 2)
    ),
    "names": lambda table: table.assign(
        image_id="im" + table.image_id.astype(str) + ".jpg",
        class_id="C" + table.class_id.astype(str),
    ).to_csv(index=False),
    "lists": lambda table: pandas.DataFrame(RESULTS).to_csv(index=False),
}


@pytest.mark.parametrize("name", SAVED)
def test_csv_as_people_save_it(name, tmp_path):
    (tmp_path / "预测.csv").write_bytes(SAVED[name](frame(RESULTS)).encode())
    assert boxscore.evaluate(TRUTH, tmp_path / "预测.csv").metrics == EXPECTED


def test_binary_files_and_globs(tmp_path):
    table = frame(RESULTS)
    table[:50].to_parquet(tmp_path / "0.parquet")
    table[50:].to_parquet(tmp_path / "1.parquet")
    np.save(tmp_path / "rows.npy", as_rows(RESULTS))
    np.savez(
        tmp_path / "rows.npz",
        image_ids=table.image_id,
        labels=table.class_id,
        boxes=table[SIDES],
        scores=table.score,
    )
    for name in ("*.parquet", "rows.npy", "rows.npz"):
        assert boxscore.evaluate(TRUTH, tmp_path / name).metrics == EXPECTED
    with pytest.raises(InputError, match=r"several formats.*format="):
        boxscore.evaluate(TRUTH, tmp_path)


def test_what_is_ambiguous_names_the_option_that_settles_it():
    sized = [(r["image_id"], r["category_id"], *r["bbox"], r["score"]) for r in RESULTS]
    renamed = frame(RESULTS).rename(columns={"score": "p"})
    for given, option in ((sized, {"box_format": "xywh"}), (renamed, {"columns": {"score": "p"}})):
        with pytest.raises(InputError, match=f"{next(iter(option))}="):
            boxscore.evaluate(TRUTH, given)
        assert boxscore.evaluate(TRUTH, given, **option).metrics == EXPECTED


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,0,0,5,5,high", "score.*row 3"),
        ("1,1,0,,5,5,0.5", "record 1: y_min"),
        ("1,1,0,0,5", "row 3"),
        (",1,0,0,5,5,0.5", "record 1: image_id"),
    ],
)
def test_a_bad_cell_is_named(row, message, tmp_path):
    (tmp_path / "p.csv").write_text(
        f"image_id,label,x_min,y_min,x_max,y_max,score\n1,1,0,0,5,5,0.5\n{row}\n"
    )
    with pytest.raises(InputError, match=f"(?i)p.csv: .*{message}"):
        boxscore.read_predictions(tmp_path / "p.csv")


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    np.savez(tmp_path / "objects.npz", rows=np.array([{}], object))
    (tmp_path / "results.pkl").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"unpickled|Python objects"):
            boxscore.read_predictions(path)


@pytest.mark.parametrize("suffix", [".json", ".parquet"])
def test_what_is_written_reads_back_the_same(suffix, tmp_path):
    scene = random_scene(1)
    truth, paths = boxscore.read_truth(scene[0]), [tmp_path / f"{name}{suffix}" for name in "tp"]
    boxscore.write(truth, paths[0])
    boxscore.write(boxscore.read_predictions(scene[1]), paths[1], truth=truth)
    again, expected = boxscore.evaluate(*paths), boxscore.evaluate(*scene)
    assert (again.metrics, again.images.file_names, sorted(again.classes.names)) == (
        expected.metrics,
        expected.images.file_names,
        expected.classes.names,
    )


@pytest.mark.parametrize("kind", ["segm", "keypoints"])
def test_json_keeps_masks_and_keypoints(kind, tmp_path):
    scene, paths = random_scene(1, kind), [tmp_path / name for name in ("t.json", "p.json")]
    boxscore.write(boxscore.read_truth(scene[0]), paths[0])
    boxscore.write(boxscore.read_predictions(scene[1]), paths[1])
    assert (
        boxscore.evaluate(*paths, geometry=kind).metrics
        == boxscore.evaluate(*scene, geometry=kind).metrics
    )


@pytest.mark.parametrize("number", ["1.200", "1,200"])
def test_a_possible_thousands_separator_is_not_guessed(number, tmp_path):
    (tmp_path / "t.csv").write_text(f"image;label;x1;y1;x2;y2\na;cat;0;10;{number};50\n")
    with pytest.raises(InputError, match="thousands separator"):
        boxscore.read_truth(tmp_path / "t.csv")


def test_a_truth_does_not_change_with_the_table_that_it_was_read_from():
    boxes = np.array([[1.0, 2, 30, 40], [5, 6, 70, 80]])
    corners = dict(zip(["x_min", "y_min", "x_max", "y_max"], boxes.T, strict=True))
    for columns in (corners, {"box": boxes}):
        truth = boxscore.read_truth({"image_id": [1, 2], "label": [1, 1], **columns})
        np.testing.assert_array_equal(truth.boxes, boxes)
        assert not np.shares_memory(truth.boxes, boxes)


def test_many_shuffled_ids():
    rng = np.random.default_rng(0)
    ids = rng.choice(rng.integers(-(2**52), 2**52, 40_000), 200_000)
    for given in (ids, ids.astype(float)):
        table = {"image_id": given, "label": ids % 3, "box": np.ones((len(ids), 4)) * 9}
        codes, values = boxscore.read_truth(table, threads=3).image_keys
        assert len(values) == len(set(ids.tolist()))
        np.testing.assert_array_equal(np.take(values, codes), ids)
