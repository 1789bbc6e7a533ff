"""Dates, numbers and text as people write them. Each function takes a column's distinct values."""

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "\N{EN DASH}", "\N{EM DASH}", "\\n"]
FLAGS = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(["false", "f", "no", "n"], "0")
DECORATION = "[$€£¥%+ '\N{RIGHT SINGLE QUOTATION MARK}]"
PLAIN = r"-?[0-9]{1,18}(?:\.[0-9]{1,2})?"  # most columns hold only these, which have one reading
LARGEST = float(np.finfo(np.float32).max)


def as_text(values: pd.Index | pd.Series) -> pd.Series:
    """One spelling for a value of any type, so that 7, 7.0 and "7" match, and "007" does not."""
    values = pd.Series(values).reset_index(drop=True)
    text = values.astype("string[pyarrow]")
    return text.str.removesuffix(".0") if is_float_dtype(values) else text.str.strip()


def is_blank(values: pd.Index) -> np.ndarray:
    return as_text(values).str.lower().isin(BLANKS).to_numpy()


def refuse_rounded_ids(values: pd.Index, where: str) -> None:
    """A spreadsheet saves the barcode 4006381333931 as 4.00638E+12, which many items then share."""
    if is_float_dtype(values):
        rounded = values[np.abs(values) > 2 ** (np.finfo(values.dtype).nmant + 1)]
    else:
        rounded = values[as_text(values).str.fullmatch(r"\d(?:[.,]\d+)?[Ee]\+\d{2,3}").to_numpy(bool)]
    if len(rounded):
        raise GnbanError(
            f"{where} holds {min(rounded)}, a code that lost its last digits as a number: export the column as text."
        )


def as_numbers(values: pd.Index, spec: TaskSpec, where: str, may_group: bool = False) -> np.ndarray:
    """Floats, with NaN for a blank and for all that is not a number."""
    if is_numeric_dtype(values):
        numbers = values.to_numpy(float)
        return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)
    text = as_text(values)
    if text.str.fullmatch(PLAIN).all():
        return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    text = text.str.normalize("NFKC").str.lower().replace(FLAGS).str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace(DECORATION, "", regex=True).str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    point, comma = _with_decimal(text, ".", ","), _with_decimal(text, ",", ".")
    # Each reading is tried on the whole column, and one value that it cannot read rules it out.
    point_only, comma_only = (np.isnan(comma) & ~np.isnan(point)).any(), (np.isnan(point) & ~np.isnan(comma)).any()
    if point_only != comma_only:
        return point if point_only else comma
    if spec.decimal:
        return point if spec.decimal == "." else comma
    # No program writes 1.250 for a fraction and, beside it, 980 without its three decimals.
    may_group |= bool(text.str.fullmatch(r"\d+\.\d\d0").any() and text.str.fullmatch(r"\d{2,3}").any())
    doubtful = (np.nan_to_num(point) != np.nan_to_num(comma)) & (may_group | text.str.contains(",").to_numpy(bool))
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
