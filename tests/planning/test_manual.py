import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from gnban_rdl.cli.commands import main


def test_when_the_pages_examples_run_in_order_then_their_answers_agree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs/planning.md").read_text(), {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            if not line.startswith("gnban"):
                subprocess.run(line, shell=True, check=True)
                continue
            monkeypatch.setattr(sys, "argv", shlex.split(line))
            with pytest.raises(SystemExit) as stop:
                main()
            assert stop.value.code == 0, line

    totals, levels, plan, prices = (
        pd.read_parquet(f"{path}.parquet")
        for path in ("weekly/totals", "levels/orders", "planned/what_if", "prices/elasticity")
    )
    assert totals["forecast"].sum() == pytest.approx(names["weeks"]["forecast"].sum())
    assert names["samples"]["value"].sum() / 200 == pytest.approx(totals["forecast"].sum(), rel=0.05)
    assert levels["demand"].sum() == pytest.approx(names["weeks"]["forecast"][0])
    assert (names["orders"]["order"] % 12 == 0).all()
    assert plan["change"].max() > 0
    assert names["answer"].set_index("department")["change"].idxmax() == "bakery"
    assert (prices["elasticity"] <= 0).all()
    said = capsys.readouterr().out
    assert "price changes by -10.0% for 2 series between 2024-01-08 and 2024-01-14." in said
    assert "Revenue" in said
