"""The task file: which tables there are, how they join, and what each column is for."""

import datetime as dt
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from gnban_rdl.data.sources.address import SQLITE, checked, is_url
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

MAX_HORIZON = 730

ONE_OR_MANY = BeforeValidator(lambda names: [] if names is None else [names] if isinstance(names, str) else names)
Names = Annotated[list[str], ONE_OR_MANY]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Rule = Literal["mean", "sum", "min", "max"]
Check = Literal["gap", "late_feed", "partial_step", "stray_rows", "closures", "subtotals", "respelt_ids", "sold_only"]


def max_horizon(step: Step | None) -> int:
    """730 steps, or a year of hours."""
    return max(MAX_HORIZON, Step(step or Step.DAY).year)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True)


class Download(Strict):
    """An archive at `url`, or a Kaggle `competition` or `dataset`."""

    url: str | None = None
    sha256: str | None = None
    competition: str | None = None
    dataset: str | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, (self.url, self.competition, self.dataset))) != 1 or bool(self.url) != bool(self.sha256):
            raise ValueError("give either url and sha256, or competition, or dataset")
        return self


class File(Strict):
    """Where a table's rows are. A bare string is short for `file` or `url`."""

    file: str | None = None  # None: the task's SQL makes it, or it is passed as a frame
    url: str | None = None  # of a database
    table: str | None = None  # its name inside a database or a workbook
    if_absent: Names = []  # makes the file optional: the columns of the empty table that stands in for it

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        if isinstance(value, str | Path):
            value = {"url" if is_url(value) else "file": str(value)}
        if isinstance(value, dict) and value.get("url"):
            if value.get("file"):
                raise ValueError("give either file or url")
            url = checked(str(value["url"]))
            return value | ({"file": url.removeprefix(SQLITE), "url": None} if url.startswith(SQLITE) else {"url": url})
        return value or {}


class Table(File):
    """A table and how it joins the series."""

    keys: dict[str, str] | None = None  # its column: the id or static column that it matches
    time: str | None = None
    step: Step | None = None
    sparse: bool = False  # it lists only the steps on which something happens

    @field_validator("keys", mode="before")
    @classmethod
    def _same_names(cls, keys: Any) -> Any:
        keys = [keys] if isinstance(keys, str) else keys
        return {str(key): key for key in keys} if isinstance(keys, list) else keys


class TaskSpec(Strict):
    """A forecasting task. docs/task-file.md describes every key."""

    name: str = "sales"
    description: str = ""
    id: Names = []  # none for a single series
    time: str
    target: str
    horizon: int = Field(ge=1)

    tables: dict[str, Table] = {}
    sales: str = "sales"  # the table that holds the target
    sources: dict[str, File] = {}  # files that only the SQL reads
    sql: str | None = None
    relbench: str | None = None
    folder: Path | None = None  # of the files; the task file's own unless it says otherwise
    download: Download | None = None

    known: Names = []
    past: Names = []
    static: Names = []
    ignore: Names = []
    optional: Names = []  # known columns that the data may lack
    numerical: Names = []
    categorical: Names = []
    multicategorical: Names = []
    text: dict[str, str] = {}  # column: the sentence-transformers model that embeds it
    combine: dict[str, Rule] = {}
    out_of_stock: str | None = None
    price: str | None = None
    signs: dict[str, Literal["up", "down"]] = {}
    open: str | None = None
    ends: str | None = None
    store: str | None = None
    country: Annotated[str | None, BeforeValidator(lambda code: "NO" if code is False else code)] = (
        None  # YAML's Norway
    )

    step: Step | None = None
    week_start: Weekday | None = None
    missing: Literal["zero", "unknown"] = "zero"
    repeats: Literal["sum", "drop"] | None = None
    as_is: Annotated[list[Check], ONE_OR_MANY] = []
    timezone: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None

    origin: dt.date | dt.datetime | None = None
    windows: int = Field(default=1, ge=1, le=MAX_HORIZON)
    start: dt.date | None = None
    top_series: int | None = Field(default=None, ge=1)
    levels: list[Names] = []
    paper: dict[str, Any] = {}

    @field_validator("timezone")
    @classmethod
    def _real_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError(f"{zone!r} is not a time zone, such as Europe/Berlin")
        return zone

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.horizon > max_horizon(self.step):
            raise ValueError(f"horizon: the limit is {max_horizon(self.step):,} steps")
        if self.open and self.open not in self.known:
            self.known = [*self.known, self.open]
        if unknown := [name for name in self.signs if name not in self.known]:
            raise ValueError(f"signs: {unknown[0]!r} is not listed under `known`")
        attributes = [name for name in (self.ends, self.store) if name and name not in (*self.id, *self.static)]
        self.static = [*self.static, *attributes]
        roles = [*self.id, self.time, self.target, *self.known, *self.past, *self.static, *self.ignore]
        kinds = [*self.numerical, *self.categorical, *self.multicategorical, *self.text]
        for what, names in (("role", roles), ("kind", kinds)):
            folded = [name.casefold() for name in names]
            if twice := [name for name in names if folded.count(name.casefold()) > 1]:
                raise ValueError(f"column {twice[0]!r} is given more than one {what}")
        if self.out_of_stock in self.known:
            raise ValueError(f"{self.out_of_stock!r} marks stock-outs, which cannot be known in advance")
        if self.sales not in self.tables and not self.relbench:
            raise ValueError(f"tables has no {self.sales!r}: name the table that holds the target with `sales: NAME`")
        return self

    def files(self) -> list[str]:
        """The files that the task needs, relative to the data folder. A CSV file may also end in .gz or .7z."""
        entries = [*self.sources.values(), *self.tables.values()]
        names = [entry.file for entry in entries if entry.file and not entry.if_absent]
        return list(dict.fromkeys([*names, *([f"{self.relbench}/manifest.yaml"] if self.relbench else [])]))

    def columns(self) -> list[str]:
        """The columns that the task names and reads."""
        roles = [*self.id, self.time, self.target, *self.known, *self.past, *self.static]
        kinds = [*self.numerical, *self.categorical, *self.multicategorical, *self.text, *self.combine]
        others = [self.out_of_stock, self.price, *(name for level in self.levels for name in level)]
        return list(dict.fromkeys(name for name in (*roles, *kinds, *others) if name))


def read_spec(path: str | Path) -> TaskSpec:
    """Read a task file. Its SQL file is read in too, so that the result stands alone."""
    path = Path(path)
    try:
        fields = yaml.safe_load(path.read_bytes())
        if not isinstance(fields, dict):
            raise GnbanError(f"{path} is not a task file: it should hold keys such as id, time, target and tables.")
        if str(fields.get("sql")).endswith(".sql"):
            fields["sql"] = (path.parent / fields["sql"]).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GnbanError(f"Cannot read {error.filename}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise GnbanError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    folder = path.resolve().parent / str(fields.get("folder") or "")
    if isinstance(fields.get("text"), dict):
        beside = {column: path.resolve().parent / str(model) for column, model in fields["text"].items()}
        fields["text"] |= {column: str(model.resolve()) for column, model in beside.items() if model.is_dir()}
    return validated({"name": path.stem, **fields, "folder": folder}, str(path))


def table_spec(
    source: str | Path | None,
    id: Any,
    time: str,
    target: str,
    horizon: int,
    known: Any = (),
    table: str | None = None,
    **options: Any,
) -> TaskSpec:
    """The task for one table: a file, a database's URL, or with any other `source` the frame passed as "sales"."""
    fields: dict[str, Any] = {"tables": {"sales": {}}}
    if isinstance(source, str) and is_url(source):
        fields = {"tables": {"sales": {"url": source, "table": table}}}
    elif isinstance(source, str | Path):
        path = Path(source).absolute()
        tables = {"sales": {"file": path.name, "table": table}}
        fields = {"name": path.name.partition(".")[0], "tables": tables, "folder": path.parent}
    fields |= {"id": id, "time": time, "target": target, "horizon": horizon, "known": known}
    return validated(fields | {key: value for key, value in options.items() if value is not None}, "The task")


def validated(fields: dict[str, Any], where: str) -> TaskSpec:
    """The task with these keys, or one line that begins with `where` and says what is wrong."""
    try:
        return TaskSpec.model_validate(fields)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the more useful of the two to hear of.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key, message = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            close = get_close_matches(str(first["loc"][-1]), [*TaskSpec.model_fields, *Table.model_fields], n=1)
            message = "unknown key" + (f", perhaps meant as {close[0]}" if close else "")
        raise GnbanError(": ".join(filter(None, (where, key, message))) + ".") from error
