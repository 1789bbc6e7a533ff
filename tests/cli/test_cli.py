import errno
import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from small import contents, sales

import gnban_rdl
from gnban_rdl.cli.commands import main

TASK = "shop/task.yaml"
COLUMNS = "--id store,item --time date --target units --horizon 7 --known price,event"


@pytest.fixture
def gnban(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds a small shop, and return the exit code and what was printed."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["gnban", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    assert run("simulate --out shop --stores 2 --items 3 --days 140")[0] == 0
    return run


def imported_by(line):
    command = [sys.executable, "-X", "importtime", "-m", "gnban_rdl", *line.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split("|")[-1].strip() for line in lines}


def test_when_help_is_asked_for_then_nothing_heavy_is_imported():
    assert imported_by("--help") & {"typer", "numpy", "pandas", "torch", "duckdb", "pydantic"} == {"typer"}


def test_when_a_task_is_checked_then_torch_is_not_imported(gnban):
    assert imported_by(f"check {TASK}") & {"duckdb", "torch"} == {"duckdb"}


def test_when_one_table_is_forecast_then_the_csv_has_the_ids_as_they_came(gnban):
    sales(items=["007", "=1+1"]).to_csv("my sales.csv", index=False)
    code, _ = gnban(f"forecast 'my sales.csv' {COLUMNS} --set steps=0 --quantiles 0.9 --by total --csv --out out")
    table = pd.read_csv("out/forecast.csv", dtype={"item": str})
    assert (code, set(table["item"]), "q0.9" in table) == (0, {"007", "'=1+1"}, True)
    assert pd.read_csv("out/totals.csv")["forecast"].sum() == pytest.approx(table["forecast"].sum())


def test_when_a_nightly_job_runs_then_each_command_feeds_the_next(gnban):
    assert gnban(f"fit {TASK} --set steps=0 --out fitted")[0] == 0
    assert gnban("future fitted/model --out future.csv") == (
        0,
        "Wrote 168 rows to future.csv, of which 0 lack a value.\n",
    )
    pd.read_csv("future.csv", dtype=str).assign(promotion=1).to_csv("plan.csv", index=False)
    code, printed = gnban("predict fitted/model --future future.csv --what-if plan.csv --out tonight")
    changes = pd.read_parquet("tonight/what_if.parquet")
    assert (code, f"What if: {changes['change'].sum():+,.1f} units" in printed) == (0, True)
    store, item = changes.loc[4, ["store", "item"]]
    code, printed = gnban(f"explain tonight --series 'store={store},item={item}'")
    assert (code, str(item) in printed, Path("tonight/explain.html").exists()) == (0, True, True)


def test_when_models_are_backtested_then_their_mean_scores_are_printed(gnban):
    code, printed = gnban(f"backtest {TASK} --windows 2 --model mean --model naive --out out")
    score = pd.read_csv("out/scores.csv").query("model == 'mean'")["wrmsse_vol"].mean()
    assert code == 0
    assert ["mean", str(round(score, 4))] in [line.split()[:2] for line in printed.splitlines()]


def test_when_init_proposes_a_task_then_check_reads_it(gnban):
    sales().to_csv("sales.csv", index=False)
    Path("task.yaml").write_text(gnban("init sales.csv")[1])
    code, printed = gnban("check task.yaml")
    assert (code, "6 series, by day, from 2024-01-01 to 2024-03-10." in printed) == (0, True)


def test_when_tasks_are_listed_or_exported_then_the_command_succeeds(gnban):
    assert "walmart-weekly" in gnban("tasks")[1]
    assert (gnban(f"export {TASK} --out exported")[0], Path("exported/manifest.yaml").exists()) == (0, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run nothing.yaml --out out", "nothing.yaml"),
        (f"run {TASK} --data nowhere --out out", "nowhere"),
        (f"run {TASK} --out out --set steps", "NAME=VALUE"),
        (f"run {TASK} --out out --quantiles high", "--quantiles"),
        (f"run {TASK} --out shop/sales.csv", "sales.csv"),
        (f"backtest {TASK} --windows 50 --out out", "too short"),
        ("predict shop --out out", "not a model folder"),
    ],
)
def test_when_input_is_bad_then_one_line_names_the_cause(gnban, line, cause):
    message, printed = gnban(line)  # Python prints an exit code that is text, and exits with 1
    assert (cause in message, "\n" in message, printed, Path("out").exists()) == (True, False, "", False)


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt(), RuntimeError("Query interrupted"), ImportError()])
def test_when_ctrl_c_is_pressed_then_one_line_says_so(gnban, monkeypatch, interrupt):
    def interrupted(*arguments, **options):
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            raise interrupt

    monkeypatch.setattr(gnban_rdl, "run", interrupted)
    code, printed = gnban(f"run {TASK} --out out")
    assert (code, printed.count("\n"), "Stopped" in printed) == (130, 1, True)


def test_when_the_disk_is_full_then_one_line_says_so(gnban, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "Error writing bytes to file.\nDetail: [errno 28]")

    monkeypatch.setattr("os.fsync", full)
    assert gnban(f"fit {TASK} --model mean --out out") == (f"gnban: {os.strerror(errno.ENOSPC)}.", "")
    assert not Path("out").exists()


def test_when_ctrl_c_comes_during_the_first_imports_then_one_line_says_so():
    script = """
import runpy, signal, sys
sys.addaudithook(lambda event, what: event == "import" and what[0] == "typer" and signal.raise_signal(signal.SIGINT))
runpy.run_module("gnban_rdl", run_name="__main__")
"""
    stopped = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert (stopped.returncode, stopped.stderr.count("\n"), "Stopped" in stopped.stderr) == (130, 1, True)


@pytest.mark.parametrize("content", ["", "7", "\0\0"])
def test_when_the_folders_list_of_files_is_damaged_then_one_line_says_so_and_nothing_is_lost(gnban, content):
    gnban(f"fit {TASK} --model mean --out out")
    before = contents(Path("out"))
    Path("out/.gnban/files.json").write_text(content)
    assert "files.json is damaged" in gnban(f"fit {TASK} --model naive --out out")[0]
    assert contents(Path("out")) == before


@pytest.mark.parametrize(
    ("series", "chosen"),
    [
        ("--series item=a,k=v,store=b", "a,k=v"),
        ("--series store=b --series item=x,store=y", "x,store=y"),
        ("--series store=b,item==q", "=q"),
    ],
)
def test_when_an_id_holds_commas_and_equals_signs_then_it_can_be_explained(gnban, series, chosen):
    sales(items=["a,k=v", "x,store=y", "=q"]).to_csv("sales.csv", index=False)
    assert gnban(f"forecast sales.csv {COLUMNS} --model mean --out out")[0] == 0
    code, printed = gnban(f"explain out {series}")
    assert (code, chosen in printed) == (0, True)


def test_when_ids_look_like_formulas_then_they_come_back_from_the_future_table(gnban):
    sales(items=["'=q", "=q", "-x"]).dropna().to_csv("sales.csv", index=False)
    assert gnban(f"future sales.csv {COLUMNS} --out future.csv")[0] == 0
    pd.read_csv("future.csv").assign(price=2, event="none").to_csv("future.csv", index=False)
    assert gnban(f"forecast sales.csv {COLUMNS} --future future.csv --model mean --out out")[0] == 0


def test_when_a_flag_says_closed_then_every_model_forecasts_exactly_zero(gnban):
    table = sales().assign(open=lambda rows: rows["date"].ne("2024-03-12").astype(int))
    table.to_csv("sales.csv", index=False)
    keys = "--open open --country DE-BY --signs price=down --set steps=0"
    assert gnban(f"forecast sales.csv {COLUMNS} {keys} --per day --by total --out out")[0] == 0
    for name in ("forecast", "totals"):
        sums = pd.read_parquet(f"out/{name}.parquet").groupby("date")[["forecast", "q0.995"]].sum()
        assert (sums == 0).to_numpy().tolist() == [[day == 1] * 2 for day in range(7)]


def test_when_the_table_is_in_a_database_then_the_commands_take_its_url(gnban):
    with closing(sqlite3.connect("shop.db")) as database:
        sales().to_sql("till", database, index=False)
    place = f"sqlite:///{Path('shop.db').absolute()}"
    assert gnban(f"forecast {place} --table till {COLUMNS} --model mean --out first")[0] == 0
    assert gnban(f"predict first --data {place} --out second")[0] == 0
    assert Path("second/forecast.parquet").read_bytes() == Path("first/forecast.parquet").read_bytes()


def test_when_a_limit_is_passed_then_score_writes_its_output_and_exits_with_3(gnban):
    gnban(f"run {TASK} --model mean --out past")
    code, printed = gnban(f"score ours=past --actual {TASK} --max-error 1 --out out")
    assert (code, "gnban: ours from" in printed, Path("out/scores.csv").exists()) == (3, True, True)
    assert gnban("score past --actual shop --max-error 500 --out out")[0] == 0


def follow(page, gnban):
    """Run a page's commands in order, and return what each of ours printed."""
    text, printed = (Path(__file__).parents[2] / "docs" / page).read_text(), {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines():
        command, _, remark = line.partition("  # ")
        program, _, arguments = command.partition(" ")
        if program == "python":
            sys.argv = arguments.split()
            exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
        else:
            code, printed[line] = gnban(arguments)
            assert isinstance(code, str) if remark == "exits with 1" else code == 0, (line, code)
    return printed


def test_when_the_manuals_commands_run_in_order_then_each_succeeds(gnban):
    follow("commands.md", gnban)
    ran, scored = (
        pd.read_csv("judged/scores.csv").query("model == 'ours'"),
        json.loads(Path("scored/metrics.json").read_text()),
    )
    assert ran["pinball"].tolist() == pytest.approx([scored["scores"]["gnban"]["pinball"]])


def test_when_a_week_of_nights_runs_then_each_night_goes_as_its_page_says(gnban):
    printed = follow("nightly.md", gnban)
    nights = {
        night: pd.read_parquet(f"nights/{night}/forecast.parquet") for night in ("mon", "tue", "wed", "thu", "sat")
    }
    assert [len(table) // 7 for table in nights.values()] == [10, 12, 18, 18, 18]
    assert [line.split()[-1] for line, text in printed.items() if "Warning" in text] == ["nights/thu"]
    assert json.loads(Path("nights/thu/metrics.json").read_text())["findings"][0]["kind"] == "late_feed"
    for table in nights.values():  # the true mean is 45
        assert table.groupby("store")["forecast"].mean().between(36, 54).all()
    assert len(pd.read_csv("week/scores.csv").query("model == 'nights'")) == 6
