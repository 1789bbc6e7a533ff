"""The examples in docs/your-own-data.md and docs/task-file.md."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from gnban_rdl.cli.commands import main
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import Table, TaskSpec, read_spec

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def example(tmp_path):
    def example(name, **files):
        for file, text in files.items():
            (tmp_path / f"{file}.csv").write_text(text)
        (task,) = (block for block in blocks("task-file.md", "yaml") if block.startswith(f"# {name}\n"))
        (tmp_path / name).write_text(task)
        return load_panel(read_spec(tmp_path / name))

    return example


def test_the_commands_for_ones_own_data_run_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text(blocks("your-own-data.md", "csv")[0])
    for line in "".join(blocks("your-own-data.md", "sh")).splitlines():
        command, _, saved = line.partition(" > ")
        monkeypatch.setattr(sys, "argv", [*command.split(), *(["--model", "mean"] if "--horizon" in line else [])])
        with suppress(SystemExit):
            main()
        printed = capsys.readouterr().out
        if saved:
            Path(saved).write_text(printed)
    forecast = pd.read_csv("forecast/forecast.csv", dtype=str)
    assert forecast[["item", "date"]].to_numpy().tolist() == [["007", "2024-03-07"], ["007", "2024-03-08"]]
    assert "count as zero" in printed


def test_the_shop_example_sums_till_lines_and_joins_three_tables(example):
    panel = example(
        "shop.yaml",
        lines="receipt,store,item,sold_at,units\n1,N,a,2024-01-01 09:00,1\n2,N,a,2024-01-01 17:00,2\n",
        items="item,department\na,tea\n",
        prices="store,item,week,price\nN,a,2024-01-01,2\nN,a,2024-01-08,3\n",
        holidays="day,holiday\n2024-01-02,Fair\n",
    )
    price, holiday = panel.history(panel.origin, 7).columns
    assert (panel.target.tolist(), panel.static["department"].tolist()) == ([[3]], ["tea"])
    assert price.dense().tolist() == [[2] * 7 + [3]]
    assert [holiday.labels[int(code)] for code in holiday.dense()[0]] == ["none", "Fair", *["none"] * 6]


def test_the_sql_example_leaves_out_cancelled_orders(example):
    panel = example(
        "orders.yaml", orders="item,month,units,status\na,2024-01,1,paid\na,2024-02,2,paid\na,2024-02,9,cancelled\n"
    )
    assert (panel.step, panel.target.tolist()) == ("month", [[1, 2]])


def test_the_relbench_example_follows_a_foreign_key(example, tmp_path):
    db = tmp_path / "rel-shop" / "db"
    db.mkdir(parents=True)
    pd.DataFrame({"item_id": [0], "date": pd.Timestamp("2024-01-01"), "units": 4}).to_parquet(db / "orders.parquet")
    pd.DataFrame({"id": [0], "brand": "Acme"}).to_parquet(db / "items.parquet")
    manifest = "tables: {orders: {time_col: date, fkeys: {item_id: items}}, items: {pkey: id}}"
    (db.parent / "manifest.yaml").write_text(manifest)
    assert example("linked.yaml").static["brand"].tolist() == ["Acme"]


def test_every_key_of_a_task_is_documented():
    page = (DOCS / "task-file.md").read_text()
    assert [key for key in (*TaskSpec.model_fields, *Table.model_fields) if f"`{key}`" not in page] == []
