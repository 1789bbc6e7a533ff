import errno
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from small import contents

from gnban_rdl.errors import GnbanError
from gnban_rdl.storage.folder import writing
from gnban_rdl.storage.model_folder import read_model, write_model


def write(out, number, names=("forecast.parquet", "metrics.json")):
    with writing(out) as folder:
        write_model(folder.staging / "model", {"number": number}, {"weight": np.float32([number])})
        for name in names:
            (folder.staging / name).parent.mkdir(exist_ok=True)
            (folder.staging / name).write_text(str(number))


def test_when_a_run_follows_another_then_stale_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, 1, ["forecast.parquet/part-0.parquet", "forecast.csv"])
    for name in ("notes.txt", "model/notes.txt", "explain.html"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, 2)
    files = contents(tmp_path)
    assert [files.pop(name) for name in ("notes.txt", "model/notes.txt", "forecast.parquet")] == [b"mine"] * 2 + [b"2"]
    assert sorted(name.split("-")[0] for name in files) == ["metrics.json", "model/model.json", "model/weights"]


@pytest.mark.parametrize("name", ["metrics.json", "totals.parquet"])
def test_when_a_users_file_has_one_of_our_names_then_it_is_kept_and_the_run_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(GnbanError, match=f"{name} is not from an earlier run"):
        write(tmp_path, 1, [name])
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_when_a_run_fails_then_the_earlier_files_and_the_checkpoints_stay(tmp_path, failure):
    write(tmp_path, 1)
    before = contents(tmp_path)
    with pytest.raises(type(failure)), writing(tmp_path) as folder:
        folder.checkpoints.mkdir()
        (folder.staging / "forecast.parquet").write_text("half")
        raise failure
    assert contents(tmp_path) == before
    assert folder.checkpoints.exists()
    write(tmp_path, 2)
    assert not folder.checkpoints.exists()


def test_when_a_first_run_fails_then_it_leaves_no_folder(tmp_path):
    with pytest.raises(GnbanError), writing(tmp_path / "out"):
        raise GnbanError("bad input")
    assert list(tmp_path.iterdir()) == []


def test_when_a_kill_comes_at_any_move_then_the_files_are_whole_and_the_next_run_tidies_up(tmp_path, monkeypatch):
    out, move, numbers = tmp_path / "out", Path.replace, itertools.count()
    write(out, 1)

    def copy_then_move(source, target):
        shutil.copytree(out, tmp_path / f"killed-{next(numbers)}")
        return move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_move)
        write(out, 2)
    seen = set()
    for killed in tmp_path.glob("killed-*"):
        record, arrays = read_model(killed)
        assert arrays["weight"].tolist() == [record["number"]]
        assert (killed / "forecast.parquet").read_text() in ("1", "2")
        seen.add(record["number"])
        write(killed, 2)
        assert contents(killed) == contents(out)
    assert seen == {1, 2}


def test_when_a_run_holds_the_folder_then_a_second_is_refused(tmp_path):
    with writing(tmp_path), pytest.raises(GnbanError, match="Another run"):
        write(tmp_path, 1)
