import gzip
import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import kagglehub
import pytest
import requests

from gnban_rdl.api.registry import open_task
from gnban_rdl.data.sources.download import holds
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

SALES = "shop,day,units\na,2024-01-01,3\na,2024-01-02,5\n"


def spec(folder, **download):
    tables = {"sales": "till.csv"}
    return TaskSpec(id="shop", time="day", target="units", horizon=1, tables=tables, folder=folder, download=download)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address and checksum of an archive on a local server."""
    monkeypatch.setenv("GNBAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("inner/till.csv", SALES)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        sha256 = hashlib.sha256((tmp_path / "data.zip").read_bytes()).hexdigest()
        yield {"url": f"http://127.0.0.1:{server.server_port}/data.zip", "sha256": sha256}
        server.shutdown()


def test_archive_is_fetched_with_progress_and_only_once(tmp_path, served, capsys):
    assert open_task(spec(tmp_path, **served)).panel().target.tolist() == [[3, 5]]
    assert "100%" in capsys.readouterr().err
    (tmp_path / "data.zip").unlink()
    assert open_task(spec(tmp_path, **served)).panel().target.tolist() == [[3, 5]]


def test_wrong_checksum_is_named_and_leaves_nothing(tmp_path, served):
    with pytest.raises(GnbanError, match=r"checksum is wrong.*till\.csv.*--data"):
        open_task(spec(tmp_path, url=served["url"], sha256="0" * 64))
    assert list((tmp_path / "cache" / "downloads").iterdir()) == []


def test_failed_download_says_in_one_line_which_files_to_put_where(tmp_path, served):
    (tmp_path / "data.zip").unlink()
    with pytest.raises(GnbanError, match=r"404.*Get till\.csv from http.*--data DIR") as error:
        open_task(spec(tmp_path, **served))
    assert "\n" not in str(error.value)


def test_files_beside_the_task_are_used_without_a_download(tmp_path, served):
    (tmp_path / "till.csv").write_text(SALES.replace(",5", ",7"))
    assert open_task(spec(tmp_path, **served)).panel().target.tolist() == [[3, 7]]


@pytest.mark.parametrize("kind", ["competition", "dataset"])
def test_kaggle_folder_is_used_as_it_comes_and_is_asked_for_once(tmp_path, monkeypatch, kind):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "till.csv").write_text(SALES)
    monkeypatch.setattr(kagglehub, f"{kind}_download", lambda handle: str(tmp_path / handle))
    assert open_task(spec(tmp_path, **{kind: "shop"})).data == tmp_path / "shop"
    monkeypatch.setattr(kagglehub, f"{kind}_download", None)
    assert open_task(spec(tmp_path, **{kind: "shop"})).data == tmp_path / "shop"


@pytest.mark.parametrize(
    ("status", "cause"), [(None, "needs a login"), (403, "needs a login"), (404, "no such page"), (429, "too many")]
)
def test_kaggles_refusal_is_named_with_the_page(tmp_path, monkeypatch, status, cause):
    def refuse(handle):
        response = requests.Response()
        response.status_code = status
        errors = kagglehub.exceptions
        raise errors.KaggleApiHTTPError("no", response) if status else errors.UnauthenticatedError

    monkeypatch.setattr(kagglehub, "competition_download", refuse)
    with pytest.raises(GnbanError, match=rf"{cause}.*till\.csv from https://www.kaggle.com/competitions/shop"):
        open_task(spec(tmp_path, competition="shop"))


@pytest.mark.parametrize(("name", "pack"), [("export.csv", bytes), ("export.csv.gz", gzip.compress)])
def test_an_address_may_give_the_one_file_itself(tmp_path, served, name, pack):
    (tmp_path / name).write_bytes(content := pack(SALES.encode()))
    download = {"url": served["url"].replace("data.zip", name), "sha256": hashlib.sha256(content).hexdigest()}
    assert open_task(spec(tmp_path, **download)).panel().target.tolist() == [[3, 5]]


def test_a_table_that_is_given_as_a_frame_needs_no_file(tmp_path):
    task = spec(tmp_path, competition="shop")
    assert (holds(tmp_path, task), holds(tmp_path, task, given=["sales"])) == (False, True)
