import pytest

from gnban_rdl.api.registry import open_task, tasks
from gnban_rdl.errors import GnbanError

TASK = "description: Corner shop\nid: item\ntime: day\ntarget: units\nhorizon: 1\ntables: {sales: till.csv}\n"
MODULE = """
from pathlib import Path
good = Path(__file__).with_name("corner.yaml")
lost = Path(__file__).with_name("lost.yaml")
number = 3
def quits():
    raise SystemExit("no licence")
"""
BROKEN = {"absent": "No module", "lost": "lost.yaml", "number": "not int", "quits": "no licence"}


@pytest.fixture
def corner(tmp_path, install):
    (tmp_path / "corner.yaml").write_text(TASK)
    (tmp_path / "till.csv").write_text("item,day,units\na,2024-01-01,3\na,2024-01-02,5\n")
    (tmp_path / "corner.py").write_text(MODULE)
    points = {name: f"corner:{name}" for name in ("good", "lost", "number", "quits")}
    install(**points, absent="no_such_module:task", m5="corner:good")
    return tmp_path


def test_built_in_task_opens_by_name_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = open_task("m5", tmp_path)
    assert (source.spec.horizon, source.data) == (28, tmp_path)


def test_misspelt_name_gets_the_nearest_one():
    with pytest.raises(GnbanError, match="Did you mean favorita"):
        open_task("favorite")


def test_task_file_reads_the_files_beside_it(corner):
    assert open_task(str(corner / "corner.yaml")).panel().target.tolist() == [[3, 5]]


def test_plugin_works_beside_broken_ones(corner):
    assert ["good", "a-plugin", "ok", "Corner shop"] in tasks().to_numpy().tolist()
    source = open_task("good")
    assert (source.spec.name, source.panel().target.tolist()) == ("good", [[3, 5]])


@pytest.mark.parametrize(("name", "reason"), BROKEN.items())
def test_broken_plugin_is_listed_and_refused_with_its_reason(corner, name, reason):
    row = tasks().set_index("name").loc[name]
    assert row["status"] == "broken"
    assert reason in row["description"]
    with pytest.raises(GnbanError, match=reason):
        open_task(name)


def test_plugin_cannot_take_a_built_in_name(corner):
    assert tasks().query("name == 'm5'")["status"].tolist() == ["ok", "broken"]
    assert open_task("m5", corner).spec.horizon == 28
