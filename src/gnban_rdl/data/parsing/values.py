"""Dates, numbers and text as people write them. Each function takes a column's distinct values."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_float_dtype, is_numeric_dtype

from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "\N{EN DASH}", "\N{EM DASH}", "\\n"]
FLAGS = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")
DECORATION = "[$€£¥%+ '\N{RIGHT SINGLE QUOTATION MARK}]"
LARGEST = float(np.finfo(np.float32).max)

ISO = "%Y-%m-%d"
DATE_FORMATS = [
    *(ISO, "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y-%m", "%m-%Y"),
    *(order.replace("M", month) for order in ("%d-M-%Y", "M-%d-%Y", "%d-M-%y", "M-%Y") for month in ("%b", "%B")),
]
TIME_OF_DAY = r"(?:T|,? +)\d{1,2}:\d{2}.*$"
ZONED = r".*\d:\d{2}(?:\.\d+)? ?(?:Z|UTC|[+-]\d{2}(?::?\d{2})?)"


class AmbiguousDates(GnbanError):
    """Dates that can be read in two ways."""


def as_text(values: pd.Index | pd.Series) -> pd.Series:
    """One spelling for a value of any type, so that 7, 7.0 and "7" match, and "007" does not."""
    values = pd.Series(values).reset_index(drop=True)
    text = values.astype("string[pyarrow]")
    return text.str.removesuffix(".0") if is_float_dtype(values) else text.str.strip()


def is_blank(values: pd.Index) -> np.ndarray:
    return as_text(values).str.lower().isin(BLANKS).to_numpy()


def as_numbers(values: pd.Index, spec: TaskSpec, where: str, semicolons: bool = False) -> np.ndarray:
    """Floats, with NaN for a blank and for all that is not a number."""
    if is_numeric_dtype(values):
        numbers = values.to_numpy(float)
        return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)
    text = as_text(values).str.normalize("NFKC").str.lower().replace(FLAGS).str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace(DECORATION, "", regex=True).str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    point, comma = _with_decimal(text, ".", ","), _with_decimal(text, ",", ".")
    # Each reading is tried on the whole column, and one value that it cannot read rules it out.
    point_only, comma_only = (np.isnan(comma) & ~np.isnan(point)).any(), (np.isnan(point) & ~np.isnan(comma)).any()
    if point_only != comma_only:
        return point if point_only else comma
    if spec.decimal:
        return point if spec.decimal == "." else comma
    doubtful = (np.nan_to_num(point) != np.nan_to_num(comma)) & (semicolons | text.str.contains(",").to_numpy(bool))
    if doubtful.any():
        example = min(values[doubtful])
        raise GnbanError(f"{where} holds {example!r}, whose decimal mark is unclear: set `decimal` to '.' or ','.")
    return point


def _with_decimal(text: pd.Series, mark: str, separator: str) -> np.ndarray:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{separator}]\d{{2,3}})*[{separator}]\d{{3}})"
    valid = text.str.fullmatch(rf"-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e-?\d+)?".replace(r"\d", "[0-9]"))
    plain = text.where(valid).str.replace(separator, "").str.replace(mark, ".")
    numbers = plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)


def require_numbers(values: pd.Index, numbers: np.ndarray, where: str, advice: str = "") -> np.ndarray:
    strays = values[np.isnan(numbers)]
    if len(strays := strays[~is_blank(strays)]):
        raise GnbanError(f"{where} holds {min(map(str, strays))[:60]!r}, which is not a number{advice}.")
    return numbers


def as_days(values: pd.Index, spec: TaskSpec, where: str) -> np.ndarray:
    """Days since 1970. A timestamp falls on the day that it shows, or on its day in the task's time zone."""
    if not is_datetime64_any_dtype(values):
        text = as_text(values)
        if spec.timezone and (zoned := text.str.fullmatch(ZONED)).any():
            moments = pd.to_datetime(
                text[zoned].str.replace(" ?UTC", "Z", regex=True), "coerce", utc=True, format="ISO8601"
            )
            if moments.isna().any():
                raise GnbanError(f"{where} holds {min(text[zoned][moments.isna()])!r}: write zoned times in ISO 8601.")
            text[zoned] = moments.dt.tz_convert(spec.timezone).dt.tz_localize(None).astype(str)
        codes, distinct = pd.factorize(text.str.replace(TIME_OF_DAY, "", regex=True))
        values = _dates(pd.Series(distinct), spec.date_format, where)[codes]
    return values.to_numpy().astype("datetime64[D]").astype(np.int32)


def _dates(text: pd.Series, given: str | None, where: str) -> pd.DatetimeIndex:
    dashed = text.str.replace(r"[-/., ]+", "-", regex=True).str.replace(
        r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True
    )
    readings: dict[str, pd.DatetimeIndex] = {}
    for form in [re.sub(r"(?:T|,? +)%[HI].*", "", given), ISO] if given else DATE_FORMATS:
        try:
            dates = pd.DatetimeIndex(pd.to_datetime(text if given and not readings else dashed, "coerce", format=form))
        except (ValueError, re.error) as error:
            raise GnbanError(f"`date_format` {given!r} is not a format such as '%d/%m/%Y'.") from error
        if not dates.hasnans and (given or form == ISO):
            return dates
        readings[form] = dates
    # Days mistaken for two-digit years are spread over decades.
    whole = [(form, dates) for form, dates in readings.items() if not dates.hasnans]
    whole = [(form, dates) for form, dates in whole if "%y" not in form or np.ptp(dates.year) < 20] or whole
    if not whole and text.str.fullmatch(r"[0-9]{1,7}").all():
        raise GnbanError(f"{where} holds numbers such as {min(text)}, not dates: write them as 2024-01-31.")
    if not whole:
        stray = min(text[min(readings.values(), key=lambda dates: dates.isna().sum()).isna()])
        raise GnbanError(
            f"{where} holds {stray[:60]!r}, which is not a date like the rest: correct it or set `date_format`."
        )
    for form, dates in whole[1:]:
        if (differs := dates != whole[0][1]).any():
            example = min(text[differs])
            first, second = (f.replace("-", re.sub(r"\d", "", example)[0]) for f in (whole[0][0], form))
            raise AmbiguousDates(
                f"{where} holds ambiguous dates such as {example!r}: set `date_format` to '{first}' or '{second}'."
            )
    return whole[0][1]
