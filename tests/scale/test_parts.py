import gzip
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas
import pytest

import boxscore
from boxscore.scale import parts
from scenes import as_rows, random_scene


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "CHUNK_BYTES", 40_000)
    monkeypatch.setattr(parts, "PART_ROWS", 300)


def write_shards(folder, results, suffix, count=3):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(results)), count)):
        path, own = folder / f"{number:02}.{suffix}", [results[row] for row in rows]
        if suffix == "json":
            path.write_text(json.dumps(own))
        elif suffix == "jsonl.gz":
            path.write_bytes(gzip.compress("\n".join(map(json.dumps, own)).encode()))
        elif suffix == "npy":
            np.save(path, as_rows(own))
        else:
            table = pandas.DataFrame(
                as_rows(own), columns=["image_id", "x", "y", "w", "h", "score", "label"]
            )
            getattr(table, f"to_{suffix}")(path)
    return folder


def assert_same(result, expected):
    assert result.metrics == expected.metrics
    np.testing.assert_array_equal(
        result.figures.totals.precision, expected.figures.totals.precision
    )
    assert result.per_image().to_json() == expected.per_image().to_json()


@pytest.mark.parametrize("suffix", ["json", "jsonl.gz", "csv", "parquet", "npy"])
@pytest.mark.parametrize("by_image", [False, True])
def test_images_spread_over_files(tmp_path, suffix, by_image, capfd):
    truth, results = random_scene(1, images=80, predictions=80)
    results = sorted(results, key=lambda record: record["image_id"] % 97) if by_image else results
    folder = write_shards(tmp_path / "shards", results, suffix)
    for options in ({}, {"nms": 0.5, "protocol": "voc07"}):
        assert_same(
            boxscore.evaluate(truth, folder, keep_boxes=False, **options),
            boxscore.evaluate(truth, results, **options),
        )
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["segm", "keypoints"])
def test_other_geometries_and_empty_files(tmp_path, kind):
    truth, results = random_scene(2, kind, images=50)
    folder = write_shards(tmp_path / "shards", results, "json")
    (folder / "00a.json").write_text("[]")
    assert_same(
        boxscore.evaluate(truth, folder, geometry=kind, keep_boxes=False),
        boxscore.evaluate(truth, results, geometry=kind),
    )
    assert boxscore.evaluate(truth, folder / "00a.json", geometry=kind, keep_boxes=False).map == 0


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet", "npy"])
def test_a_late_fault_is_named_by_its_place_in_the_file(tmp_path, suffix):
    truth, results = random_scene(1, images=80, predictions=80)
    results[2500]["score"] = float("nan")
    with pytest.raises(boxscore.InputError, match=f"00.{suffix}: record 2500: score"):
        boxscore.evaluate(
            truth, write_shards(tmp_path / "shards", results, suffix, 1), keep_boxes=False
        )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    truth, results = random_scene(0)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    reader, terminal = os.openpty()
    command = [
        sys.executable,
        "-m",
        "boxscore",
        "eval",
        tmp_path / "truth.json",
        write_shards(tmp_path / "s", results, "json"),
    ]
    subprocess.run(
        [*command, "--no-keep-boxes"],
        stderr=terminal,
        check=True,
        env=os.environ | {"TERM": "xterm"},
    )
    assert b"Reading" in os.read(reader, 1 << 16)


def test_a_cluster_that_loses_a_worker(tmp_path, monkeypatch, capsys):
    from distributed import Client, LocalCluster

    from boxscore.cli.main import main

    truth, results = random_scene(1, images=80, predictions=80)
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    folder, expected = (
        write_shards(tmp_path / "shards", results, "json", 8),
        boxscore.evaluate(truth, results, nms=0.7),
    )
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        arguments = [str(tmp_path / "truth.json"), str(folder), "--nms", "0.7", "--json"]
        assert main(["eval", *arguments, "--scheduler", cluster.scheduler_address]) == 0
        assert json.loads(capsys.readouterr().out)["metrics"] == expected.metrics
        plan = parts.Job.plan

        def after_reading(job, surveys):
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            os.kill(client.run(os.getpid)[holder], signal.SIGTERM)
            return plan(job, surveys)

        monkeypatch.setattr(parts.Job, "plan", after_reading)
        result = boxscore.evaluate(truth, folder, nms=0.7, client=client, keep_boxes=True)
    assert_same(result, expected)
    assert result.errors().cost == expected.errors().cost
