import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from support import contents, run, write

from spamspark.cluster import place
from spamspark.cluster.arrow_places import LocalPlace
from spamspark.errors import UserError
from spamspark.ingest.listing import list_files
from spamspark.storage.publish import published, publishing


def publish(path, text, job="score"):
    with publishing(path, job) as draft:
        (draft.folder / "part.txt").write(text)


def current(path):
    return (published(path) / "part.txt").read()


@pytest.fixture(params=["exchange", "two renames", "object store"])
def target(request, tmp_path, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(LocalPlace, "exchange", lambda *_: False)
    if request.param == "object store":
        monkeypatch.setattr(place, "RENAMING_SCHEMES", set())
    return tmp_path / "out"


def test_a_rerun_replaces_the_earlier_result(target):
    publish(target, b"first")
    publish(target, b"second")
    assert current(target) == b"second"
    assert [entry.read() for entry in list_files([str(target)])] == [b"second"]
    assert os.listdir(target.parent) == ["out"]


def test_a_failure_leaves_the_earlier_result(target):
    publish(target, b"first")
    before = contents(target.parent)
    with pytest.raises(RuntimeError), publishing(target, "score") as draft:
        (draft.folder / "part.txt").write(b"half")
        assert current(target) == b"first"
        raise RuntimeError
    assert contents(target.parent) == before


def test_another_jobs_folder_is_refused(target):
    publish(target, b"model", job="train")
    with pytest.raises(UserError, match="`score` did not write it"):
        publish(target, b"scores")
    assert current(target) == b"model"


def test_a_folder_of_the_users_is_refused(target):
    write(target / "thesis.txt", "mine")
    with pytest.raises(UserError, match="is not empty"):
        publish(target, b"scores")
    assert os.listdir(target) == ["thesis.txt"]


def test_a_file_that_the_user_added_to_a_result_is_never_deleted(tmp_path):
    publish(tmp_path / "out", b"first")
    write(tmp_path / "out" / "notes.txt", "mine")
    with pytest.raises(UserError, match=r"notes\.txt"):
        publish(tmp_path / "out", b"second")


def test_a_job_cannot_replace_its_own_input(tmp_path):
    with (
        pytest.raises(UserError, match="would be replaced"),
        publishing(tmp_path, "ingest", [f"{tmp_path}/a"]),
    ):
        pass


def test_a_failed_first_run_writes_nothing_not_even_parents(tmp_path):
    with pytest.raises(RuntimeError), publishing(tmp_path / "a" / "b" / "out", "score"):
        raise RuntimeError
    assert os.listdir(tmp_path) == []


def test_a_link_to_a_result_stays_a_link(tmp_path):
    publish(tmp_path / "real", b"first")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    publish(tmp_path / "link", b"second")
    assert current(tmp_path / "real") == b"second"


KILLED_BETWEEN_RENAMES = """
import os, sys
from spamspark.cluster.arrow_places import LocalPlace
from spamspark.storage.publish import publishing
rename = LocalPlace.rename
LocalPlace.exchange = lambda *_: False
LocalPlace.rename = lambda *places: (rename(*places), os.kill(os.getpid(), 9))
with publishing(sys.argv[1], "score") as draft:
    (draft.folder / "part.txt").write(b"second")
"""


def test_a_kill_between_two_renames_loses_nothing(tmp_path):
    publish(tmp_path / "out", b"first")
    assert run(sys.executable, "-c", KILLED_BETWEEN_RENAMES, tmp_path / "out").returncode == -9
    assert current(tmp_path / "out") == b"first"
    publish(tmp_path / "out", b"third")
    assert current(tmp_path / "out") == b"third"


def test_the_working_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="Name a folder inside it"):
        publish(".", b"scores")


def test_runs_at_once_leave_one_whole_result(target):
    def publish_often(name):
        for _ in range(15):
            with publishing(target, "score") as draft:
                for part in "ab":
                    (draft.folder / f"{name}-{part}.txt").write(b"text")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish_often, "wxyz"))
    first, second = (Path(entry.path).name for entry in list_files([str(target)]))
    assert second == first.replace("-a", "-b")


def test_no_reader_takes_a_run_in_progress_for_a_result(target):
    with publishing(target, "score") as draft:
        pq.write_table(pa.table({"text": ["half"]}), (draft.folder / "part.parquet").path)
        assert pyarrow.dataset.dataset(target.parent).files == []
        with pytest.raises(UserError, match="holds no files"):
            list_files([str(target.parent)])
