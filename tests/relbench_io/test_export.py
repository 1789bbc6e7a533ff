import json
import subprocess
import sys

import pandas as pd
import pytest
import relbench

from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.export import export

WITHOUT_US = """
import json, sys
sys.modules["gnban_rdl"] = None
import numpy, relbench
dataset = relbench.load_dataset(sys.argv[1])
tables, total = dataset.get_db().table_dict, dataset.load_task("total")
print(json.dumps({
    "target": dataset.load_task("forecast").get_table("val").df["target"][0].tolist(),
    "time": int(tables["sales"].df["date"].astype("int64")[0]),
    "events": [list(event) for event in tables["event"].df["event"]],
    "score": total.evaluate(numpy.array([201, 801])),
}))
"""


def test_export_opens_where_our_package_cannot_be_imported(spec, panel, tmp_path):
    out = export(spec, panel, tmp_path / "out")
    assert json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_US, out])) == {
        "target": [71, 70, 69],
        "time": 1_704_067_200 * 10**9,
        "events": [["fair"], ["fair", "match"]],
        "score": {"nmae": 0},
    }


def test_second_export_replaces_the_first(spec, panel, tmp_path):
    export(spec, panel, tmp_path / "out")
    export(spec, panel.select(slice(1)), tmp_path / "out")
    assert len(relbench.load_dataset(tmp_path / "out").get_db().table_dict["series"]) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_full_disk_leaves_the_earlier_export_whole(spec, panel, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    export(spec, panel, tmp_path / "out")
    monkeypatch.setattr(pd.DataFrame, "to_parquet", full)
    with pytest.raises(OSError, match="No space"):
        export(spec, panel.select(slice(1)), tmp_path / "out")
    assert len(relbench.load_dataset(tmp_path / "out").get_db().table_dict["series"]) == 3


def test_folder_with_other_files_is_refused_and_kept(spec, panel, tmp_path):
    export(spec, panel, tmp_path)
    (tmp_path / "tasks" / "notes.txt").write_text("mine")
    with pytest.raises(GnbanError, match=r"notes\.txt is not from an earlier export"):
        export(spec, panel, tmp_path)
    assert (tmp_path / "tasks" / "notes.txt").read_text() == "mine"
