import duckdb
import pandas as pd
import pytest

from gnban_rdl.data.describe import describe
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.propose import propose
from gnban_rdl.data.spec import read_spec
from gnban_rdl.errors import GnbanError


@pytest.fixture
def tables():
    dates = pd.date_range("2024-01-01", periods=4)
    sales = pd.MultiIndex.from_product([[1, 2], [7, 8, 9], dates], names=["store", "item", "day"]).to_frame(index=False)
    return {
        "lines": sales.assign(
            id=range(24), dept_id=sales["item"] // 9, unit_price=2, qty=[1, 2] * 12, promo=[0, 1] * 12
        ),
        "shops": pd.DataFrame({"store": [1, 2], "opened": dates[:2], "area #: m2": [50, 60]}),
        "calendar": pd.DataFrame({"date": dates, "holiday": [1, 0, 0, 0]}),
        "staff": pd.DataFrame({"name": ["a", "b"], "role": "till"}),
    }


def proposed(tmp_path, files):
    (tmp_path / "task.yaml").write_text(propose(files))
    return read_spec(tmp_path / "task.yaml")


@pytest.mark.parametrize("form", ["csv", "duckdb"])
def test_a_proposal_finds_the_roles_and_joins_and_describes_what_loads(tmp_path, tables, form):
    for name, table in tables.items():
        if form == "csv":
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        else:
            with duckdb.connect(tmp_path / "shop.duckdb") as connection:
                connection.from_df(table).create(name)
    spec = proposed(tmp_path, [tmp_path])
    assert (spec.id, spec.time, spec.target, spec.sales) == (["store", "item"], "day", "qty", "lines")
    assert (spec.known, spec.past, spec.ignore) == (["unit_price", "holiday"], ["promo"], ["id"])
    assert list(spec.tables) == ["lines", "shops", "calendar"]

    rows = describe(spec, load_panel(spec)).set_index("column")
    assert rows.loc["qty"].tolist() == ["target", "numerical", "6 series by day", "1 to 2", 0]
    assert rows.loc["holiday"].tolist() == ["known", "numerical", "day", "0 to 1", 0]
    assert rows.loc["area #: m2"].tolist() == ["static", "numerical", "series", "50 to 60", 0]


def test_ambiguous_dates_are_left_to_the_user(tmp_path):
    (tmp_path / "sales.csv").write_text("sku,date,units\na,01/02/2024,1\na,02/02/2024,1\n")
    assert "# date_format:" in propose([tmp_path / "sales.csv"])


def test_files_without_dates_are_refused(tmp_path, tables):
    tables["staff"].to_csv(tmp_path / "staff.csv", index=False)
    with pytest.raises(GnbanError, match="None of staff has a column of dates"):
        propose([tmp_path / "staff.csv"])
