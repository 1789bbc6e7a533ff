import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import relbench
from relbench.base import Table
from relbench.modeling.graph import make_pkey_fkey_graph
from torch_frame import stype

from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io import tables
from gnban_rdl.relbench_io.dataset import ForecastDataset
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
    monkeypatch.setattr("pyarrow.parquet.ParquetWriter.write_table", full)
    with pytest.raises(OSError, match="No space"):
        export(spec, panel.select(slice(1)), tmp_path / "out")
    assert len(relbench.load_dataset(tmp_path / "out").get_db().table_dict["series"]) == 3


def test_folder_with_other_files_is_refused_and_kept(spec, panel, tmp_path):
    export(spec, panel, tmp_path)
    (tmp_path / "tasks" / "notes.txt").write_text("mine")
    with pytest.raises(GnbanError, match=r"notes\.txt is not from an earlier export"):
        export(spec, panel, tmp_path)
    assert (tmp_path / "tasks" / "notes.txt").read_text() == "mine"


def test_tables_written_in_pieces_equal_those_made_whole(spec, panel, tmp_path, monkeypatch):
    *others, event = panel.columns
    values = np.where(np.arange(42) == 0, 2, event.values)  # the first piece holds only an empty list
    panel = replace(panel, columns=(*others, replace(event, values=values, labels=(*event.labels, ""))))
    whole = export(spec, panel, tmp_path / "whole")
    monkeypatch.setattr(tables, "PIECE", 1)
    pieces = export(spec, panel, tmp_path / "pieces")
    for file in whole.rglob("*.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(pieces / file.relative_to(whole)), pd.read_parquet(file))
    sales = ForecastDataset(spec, panel).make_db().table_dict["sales"].df
    pd.testing.assert_frame_equal(pd.read_parquet(pieces / "db" / "sales.parquet"), sales)


def test_export_holds_less_than_its_panel_at_any_time(spec, panel, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PIECE", 5000)
    target, dates = np.ones((500, 1000), np.float32), pd.date_range("2020-01-01", periods=1000)
    large = replace(panel.select(np.zeros(500, int)), target=target, dates=dates, columns=())
    tracemalloc.start()
    export(spec, large, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < target.nbytes


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_every_task_can_join_the_graph_as_in_relbenchs_examples(spec, panel, tmp_path):
    dataset = relbench.load_dataset(export(spec, panel, tmp_path))
    db = dataset.get_db()
    types = {name: {} for name in db.table_dict}
    for name in dataset.get_task_names():
        task = dataset.load_task(name)
        labels = task.get_table("val").df
        labels[task.time_col] += task.timedelta
        db.table_dict[name] = Table(labels, {task.entity_col: task.entity_table}, time_col=task.time_col)
        types[name] = {task.time_col: stype.timestamp, task.target_col: stype.numerical}
    graph, _ = make_pkey_fkey_graph(db, types)
    assert graph["forecast"].tf.feat_dict[stype.numerical][:, 0].tolist() == [70, 170, 270]
    assert graph["total"].tf.feat_dict[stype.numerical][:, 0].tolist() == [210, 510, 810]
