import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from small import sales

import gnban_rdl
from gnban_rdl.cli.commands import main

TASK = "shop/task.yaml"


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
    columns = "--id store,item --time date --target units --horizon 7 --known price,event"
    code, _ = gnban(f"forecast 'my sales.csv' {columns} --set steps=5 --quantiles 0.9 --by total --csv --out out")
    table = pd.read_csv("out/forecast.csv", dtype={"item": str})
    assert (code, set(table["item"]), "q0.9" in table) == (0, {"007", "'=1+1"}, True)
    assert pd.read_csv("out/totals.csv")["forecast"].sum() == pytest.approx(table["forecast"].sum())


def test_when_a_nightly_job_runs_then_each_command_feeds_the_next(gnban):
    assert gnban(f"fit {TASK} --set steps=5 --out fitted")[0] == 0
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


def test_when_the_manuals_commands_run_in_order_then_each_succeeds(gnban):
    page = Path(__file__).parents[2] / "docs/commands.md"
    for line in "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).splitlines():
        if line.startswith("gnban "):
            assert gnban(line.removeprefix("gnban "))[0] == 0, line
        else:
            subprocess.run(line, shell=True, check=True)
    assert pd.read_parquet("planned/what_if.parquet")["change"].any()
