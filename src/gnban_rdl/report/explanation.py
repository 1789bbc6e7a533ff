"""One series' forecast, as words, data frames, a page or a picture."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gnban_rdl.errors import GnbanError
from gnban_rdl.report.page import series_page
from gnban_rdl.report.picture import SUFFIXES, Picture, picture_of
from gnban_rdl.report.split import split
from gnban_rdl.report.views import Views
from gnban_rdl.report.words import narrate
from gnban_rdl.runtime.atomic import replacing
from gnban_rdl.storage.tables import write_table


@dataclass(frozen=True, repr=False)
class Explanation:
    view: Views  # of one series

    def __repr__(self) -> str:
        return f"{self.name}: {self.sentence}"

    @property
    def name(self) -> str:
        return self.view.names()[0]

    @property
    def sentence(self) -> str:
        return narrate(self.view)[0][0]

    @property
    def frame(self) -> pd.DataFrame:
        """A row per forecast step. `forecast` is `level` times the `*_factor` columns, or plus the `*_units` ones."""
        view = self.view
        columns = view.named("forecast", "before", "actual")
        columns |= {f"q{level}": values for level, values in sorted(view.of_kind("quantile").items())}
        if shares := split(view):
            columns["level"] = shares.level
            for kind, parts in (("factor", shares.factors), ("units", shares.units)):
                columns |= {f"{name.replace(':', '_', 1)}_{kind}": values for name, values in parts.items()}
        dates = view.context.calendar[view.context.observed :]
        return pd.DataFrame({"date": dates} | {name: values[0] for name, values in columns.items()})

    @property
    def history(self) -> pd.DataFrame:
        """The latest observed steps."""
        context = self.view.context
        return pd.DataFrame({"date": context.drawn[: context.shown], "actual": self.view.arrays["history"][0]})

    @property
    def attention(self) -> pd.DataFrame:
        """A row per node of the past, with the lags that it spans (1 is the origin) and each block's weight on it."""
        lags = np.array(self.view.context.node_lags, dtype=np.int64).reshape(-1, 2)
        weights = {block: values[0] for block, values in self.view.of_kind("attention").items()}
        return pd.DataFrame({"oldest_lag": lags[:, 0], "newest_lag": lags[:, 1]} | weights)

    def plot(self) -> Picture:
        """Its charts, for a notebook or to save."""
        return picture_of(self.view, self.name)

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()

    def save(self, path: str | Path) -> None:
        """As a page (.html), a picture (.png, .svg, .pdf) or `frame` (.csv, .parquet)."""
        path = Path(path)
        if path.suffix in (".csv", ".parquet"):
            write_table(self.frame, path)
        elif path.suffix == ".html":
            with replacing(path) as draft:
                draft.write_text(series_page(self.view), encoding="utf-8")
        elif path.suffix in SUFFIXES:
            self.plot().save(path)
        else:
            raise GnbanError(f"Cannot write {path.name}: end its name with .html, .png, .svg, .pdf, .csv or .parquet.")
