import pandas as pd
import pytest

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import table_spec


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GNBAN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def load(tmp_path):
    """Load sales with the columns item, date and units. Each table is a frame, or a CSV file's text."""

    def load(sales, others=None, origin=None, id="item", tables=None, **options):
        frames, entries = {}, {}
        for name, table in {"sales": sales, **(others or {})}.items():
            entries[name] = dict((tables or {}).get(name, {}))
            if isinstance(table, str | bytes):
                (tmp_path / f"{name}.csv").write_bytes(table.encode() if isinstance(table, str) else table)
                entries[name]["file"] = f"{name}.csv"
            else:
                frames[name] = table
        spec = table_spec(None, id, "date", "units", options.pop("horizon", 2), tables=entries, **options)
        return load_panel(spec, tmp_path, frames, origin)

    return load


@pytest.fixture
def daily():
    """A frame with a row for each item and each day from Monday 2024-01-01; each keyword is a column by day."""

    def daily(items="ab", **columns):
        days = pd.date_range("2024-01-01", periods=len(columns["units"]))
        return pd.concat([pd.DataFrame({"item": item, "date": days, **columns}) for item in items], ignore_index=True)

    return daily
