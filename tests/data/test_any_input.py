"""Seeded property tests: what is written is read back, and any input gives a panel or one clear line."""

import datetime as dt
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.parsing.dates import AmbiguousDates, as_days, as_hours
from gnban_rdl.data.parsing.values import as_numbers
from gnban_rdl.data.propose import propose
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

SPEC = table_spec(None, "item", "date", "units", 1)
ROWS = [
    ["item", "date", "units", "price"],
    *([item, f"2024-01-1{day}", "3", "2.5"] for item in "aé" for day in range(3)),
]
ODD = [*"\0\n\r\t\"',;|-.e%٣²", "", " ", "Total", "NA", "1e400", "9" * 30, "2024-W53", "202413", "45300", "0001-01-01"]
ODD += ["9999-12-31", "2024-01-12T99:00", "2024-01-12 10:00+25:00", "31 févr. 2024", "1.250", "\ufeff", "date", "units"]
CELLS = st.lists(st.sampled_from(ODD) | st.text(max_size=3), min_size=1, max_size=2).map("".join)
FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%Y%m%d", "%A, %B %d, %Y", "%d-%b-%Y", "%G-W%V-%u"]


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def refused_in_one_line_or(call):
    try:
        return call()
    except GnbanError as error:
        assert len(str(error).splitlines()) == 1 and len(str(error)) < 500
        return None


@st.composite
def spoilt_files(draw):
    rows = [list(row) for row in ROWS]
    for _ in range(draw(st.integers(0, 3))):
        rows[draw(st.integers(0, len(rows) - 1))][draw(st.integers(0, 3))] = draw(CELLS)
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(map(draw(st.sampled_from(",;\t")).join, rows))
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])), "replace")
    start = draw(st.integers(0, len(content)))
    return content[:start] + draw(st.binary(max_size=2)) + content[start + draw(st.sampled_from([0, 0, 3, 999])) :]


@seeded(60)
@given(content=spoilt_files(), name=st.sampled_from(["s.csv", "s.csv", "s.csv.gz"]))
def test_any_file_gives_a_panel_or_one_line(tmp_path, content, name):
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    panel = refused_in_one_line_or(lambda: load_panel(table_spec(tmp_path / name, "item", "date", "units", 1)))
    assert panel is None or not (panel.target < 0).any()


@seeded(15)
@given(content=spoilt_files())
def test_any_file_gives_a_proposal_or_one_line(tmp_path, content):
    (tmp_path / "s.csv").write_bytes(content)
    assert "target: " in (refused_in_one_line_or(lambda: propose([tmp_path / "s.csv"])) or "target: ")


@pytest.mark.parametrize("name", ["s.xlsx", "s.parquet"])
@seeded(15)
@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=8))
def test_a_damaged_file_gives_a_panel_or_one_line(tmp_path, name, place, noise):
    path, frame = tmp_path / name, pd.DataFrame(ROWS[1:], columns=ROWS[0])
    (frame.to_excel if name == "s.xlsx" else frame.to_parquet)(path, index=False)
    with path.open("r+b") as file:
        file.seek(int(place * path.stat().st_size))
        file.write(noise)
    panel = refused_in_one_line_or(lambda: load_panel(table_spec(path, "item", "date", "units", 1)))
    assert panel is None or len(panel)


@seeded(100)
@given(cells=st.lists(CELLS.map(str.strip).filter(bool), min_size=1, max_size=3, unique=True))
def test_any_text_gives_a_value_for_each_cell_or_one_line(cells):
    for parse in (as_hours, as_numbers):
        values = refused_in_one_line_or(lambda: parse(pd.Index(cells), SPEC, "cells"))  # noqa: B023
        assert values is None or len(values) == len(cells)


@seeded(60)
@given(dates=st.lists(st.dates(dt.date(1950, 1, 1), dt.date(2100, 1, 1)), min_size=1), form=st.sampled_from(FORMS))
def test_dates_are_read_as_they_were_meant_or_called_ambiguous(dates, form):
    try:
        days = as_days(pd.Index([date.strftime(form) for date in dates]), SPEC, "date")
    except AmbiguousDates:
        assert max(date.day for date in dates) <= 12
    else:
        assert days.tolist() == [(date - dt.date(1970, 1, 1)).days for date in dates]


@seeded(60)
@given(cents=st.lists(st.integers(-(10**10), 10**10), min_size=1), marks=st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_are_read_whatever_marks_their_thousands_and_decimals(cents, marks):
    texts = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    np.testing.assert_allclose(as_numbers(pd.Index(texts), SPEC, "units"), np.array(cents) / 100)
