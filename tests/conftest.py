import os
from pathlib import Path

import hypothesis
import pytest

from boxscore import _core

os.environ["MPLBACKEND"] = "Agg"
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """Public data sets that belong to others, and so lie outside the repository."""
    folder = Path(os.environ.get("BOXSCORE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not in {folder}; set BOXSCORE_DATA")
    return folder


@pytest.fixture(scope="session")
def voc2007(data, tmp_path_factory):
    """The folder of voc2007-test, unpacked."""
    import shutil

    folder = tmp_path_factory.mktemp("voc2007")
    for archive in (data / "voc2007-test").rglob("*.tar.gz"):
        shutil.unpack_archive(archive, folder, filter="data")
    return folder


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(_core.instruction_sets()[-1])


@pytest.fixture(params=[1, 2, 7])
def threads(request, monkeypatch):
    """Also what the drop-in uses, which takes no such option."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(request.param), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return request.param
