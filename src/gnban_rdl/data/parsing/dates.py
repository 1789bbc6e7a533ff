"""Dates and times as people write them. Each function takes a column's distinct values."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from gnban_rdl.data.parsing.months import in_english
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

ISO, MONTH, BARE_WEEK = "%Y-%m-%d", "%Y-%m", "%G-%V"
FORMATS = [
    *(ISO, "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", MONTH, "%m-%Y"),
    *("%G-W%V", "%G-W%V-%u", BARE_WEEK),
    *("%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y", "%b-%Y", "%Y-%b", "%b-%y"),
]
# Rewritten in this order, every spelling of a week, a quarter or a month meets one of FORMATS.
SPELLINGS = {
    r"(?i)^(\d{4})-?(?:w|wk|cw|kw|week)-?(\d\d?)(?:-?(\d))?$": r"\1-W\2-\3",
    r"(?i)^(?:w|wk|cw|kw|week)-?(\d\d?)-(\d{4})$": r"\2-W\1",
    r"(?i)^q([1-4])-?(\d{4})$": r"\2-Q\1",
    **{rf"(?i)^(\d{{4}})-?q{quarter + 1}$": rf"\1-{3 * quarter + 1}-01" for quarter in range(4)},
    r"(?i)^(\d{4})-?m(\d\d?)$": r"\1-\2-01",
    r"^(\d{4})(\d\d)(\d\d)$": r"\1-\2-\3",
    r"^((?:19|2[01])\d\d)(\d\d)$": r"\1-\2",
}
SEPARATORS = r"[-/.,()\s年月日]+"
TIME_OF_DAY = r"(?:T|,?\s+)(\d{1,2}):\d{2}(.*)$"
MINUTES = r"([\sT]\d{1,2}):\d{2}(?::\d{2})?(?:[.,]\d+)?"
ZONED = r".*\d:\d{2}(?:\.\d+)? ?(?:Z|UTC|[+-]\d{2}(?::?\d{2})?)"

SERIAL = r"[3-6][0-9]{4}(?:[.,][0-9]+)?"  # a spreadsheet's count of days, from 1982; 24031 is a year and its day
SERIAL_OF_1970 = 25_569
HOURS_A_DAY, SECONDS_AN_HOUR = 24, 3_600
MAX_TWO_DIGIT_YEARS = 20
PERIODS_A_YEAR = 13


class AmbiguousDates(GnbanError):
    """Dates that can be read in two ways."""


def as_days(values: pd.Index, spec: TaskSpec, where: str) -> np.ndarray:
    """Days since 1970. A timestamp falls on the day that it shows, or on its day in the task's time zone."""
    return as_hours(values, spec, where) // HOURS_A_DAY


def as_hours(values: pd.Index, spec: TaskSpec, where: str) -> np.ndarray:
    """Hours since 1970 on the wall clock. A bare date is its first hour; a week, month or quarter is its first day."""
    if is_datetime64_any_dtype(values):
        return _hours(values)
    text = as_text(values)
    if not spec.date_format and text.str.fullmatch(SERIAL).all():
        days = text.str.replace(",", ".").astype(float).to_numpy() - SERIAL_OF_1970
        return (np.round(days * HOURS_A_DAY * SECONDS_AN_HOUR) // SECONDS_AN_HOUR).astype(np.int32)
    if not text.str.contains(":", regex=False).any():
        return _hours(_dates(text, spec, where))
    if spec.timezone and (zoned := text.str.fullmatch(ZONED)).any():
        text[zoned] = _in_zone(text[zoned], spec.timezone, where)
    # Till lines have millions of distinct times, on few dates and in few hours.
    codes, distinct = pd.factorize(text.str.replace(MINUTES, r"\1:00", regex=True))
    text = pd.Series(distinct)
    day_codes, days = pd.factorize(text.str.replace(TIME_OF_DAY, "", regex=True))
    return (_hours(_dates(pd.Series(days), spec, where))[day_codes] + _hour_of_day(text, where))[codes]


def look_like_dates(values: pd.Index, spec: TaskSpec) -> np.ndarray:
    """Which of the values are dates in some form, each judged alone."""
    text = as_text(values).str.replace(TIME_OF_DAY, "", regex=True)
    dashed = _dashed(text)
    readings = [_read(dashed, form) for form in FORMATS] + (
        [_given(text, spec.date_format)] if spec.date_format else []
    )
    return np.any([dates.notna() for dates in readings], axis=0) | text.str.fullmatch(SERIAL).to_numpy(bool)


def _hours(moments: pd.Index) -> np.ndarray:
    return moments.to_numpy().astype("datetime64[h]").astype(np.int32)


def _in_zone(text: pd.Series, zone: str, where: str) -> pd.Series:
    moments = pd.to_datetime(text.str.replace(" ?UTC", "Z", regex=True), "coerce", utc=True, format="ISO8601")
    if moments.isna().any():
        raise GnbanError(f"{where} holds {min(text[moments.isna()])!r}: write zoned times in ISO 8601.")
    return moments.dt.tz_convert(zone).dt.tz_localize(None).astype(str)


def _hour_of_day(text: pd.Series, where: str) -> np.ndarray:
    found = text.str.extract(TIME_OF_DAY).fillna("0")
    hour, half = found[0].astype(int).to_numpy(), found[1].str.lower().str.extract(r"^\s*([ap])\.?\s?m")[0].fillna("")
    if (wrong := hour > HOURS_A_DAY).any():
        raise GnbanError(f"{where} holds {min(text[wrong])[:60]!r}, whose hour is not on the clock.")
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p").to_numpy(bool))
    return np.minimum(hour, HOURS_A_DAY - 1).astype(np.int32)  # 24:00 closes the day that it shows


def _dates(text: pd.Series, spec: TaskSpec, where: str) -> pd.DatetimeIndex:
    """The one reading that fits all of the dates."""
    if spec.date_format and not (given := _given(text, spec.date_format)).hasnans:
        return given
    dashed = _dashed(text)
    if not (iso := _read(dashed, ISO)).hasnans:
        return iso
    if spec.date_format:
        readings = {spec.date_format: given, ISO: iso}
    else:
        readings = {form: _read(dashed, form) for form in FORMATS}
        last_week = max(readings[BARE_WEEK].dropna().isocalendar().week, default=0)
        if last_week == PERIODS_A_YEAR and spec.step != Step.WEEK:
            del readings[BARE_WEEK]  # they may as well be periods of four weeks
    whole = {form: dates for form, dates in readings.items() if not dates.hasnans}
    if not whole:
        stray = min(text[min(readings.values(), key=lambda dates: dates.isna().sum()).isna()])
        if text.str.fullmatch(r"[0-9]{1,7}").all() and all(dates.isna().all() for dates in readings.values()):
            raise GnbanError(f"{where} holds numbers such as {stray}, not dates: write them as 2024-01-31.")
        raise GnbanError(
            f"{where} holds {stray[:60]!r}, which is not a date like the rest: correct it or set `date_format`."
        )
    (form, dates), *rivals = _likely(whole, text, spec).items()
    for rival, others in rivals:
        if (differs := dates != others).any():
            example = min(text[differs])
            first, second = (each.replace("-", re.sub(r"\w", "", example)[:1]) for each in (form, rival))
            raise AmbiguousDates(
                f"{where} holds ambiguous dates such as {example!r}: set `date_format` to '{first}' or '{second}'."
            )
    return dates


def _likely(readings: dict[str, pd.DatetimeIndex], text: pd.Series, spec: TaskSpec) -> dict[str, pd.DatetimeIndex]:
    """Those of several readings that a person would consider."""
    if MONTH in readings and BARE_WEEK in readings:
        # Weeks would not end each year after the twelfth, and 2024-05 is how months are written.
        if np.ptp(readings[MONTH].year) or not text.str.isdigit().all():
            del readings[BARE_WEEK]
        elif spec.step:
            del readings[BARE_WEEK if spec.step.months else MONTH]
    # Days mistaken for two-digit years are spread over decades.
    near = {f: dates for f, dates in readings.items() if "%y" not in f or np.ptp(dates.year) < MAX_TWO_DIGIT_YEARS}
    return near or readings


def _dashed(text: pd.Series) -> pd.Series:
    """The dates with single dashes between their parts."""
    if (worded := text.str.contains(r"[^-/., 0-9]{2}")).any():
        text = text.mask(worded, text[worded].map(in_english))
    text = text.str.replace(SEPARATORS, "-", regex=True).str.strip("-")
    if not text.str.fullmatch(r"\d+-\d+-\d+").all():
        for pattern, replacement in SPELLINGS.items():
            text = text.str.replace(pattern, replacement, regex=True)
    return text.str.rstrip("-")


def _given(text: pd.Series, form: str) -> pd.DatetimeIndex:
    """The dates in the task's own format, whose months may have their names in any language."""
    form = re.sub(r"(?:T|,? +)%[HI]:.*", "", form)
    try:
        dates = _read(text, form)
        if dates.hasnans and re.search("%[aAbB]", form):
            dashed = re.sub(r"(?:%[aA]|(?<!%)[^%])+", "-", form.replace("%B", "%b")).strip("-")
            return _read(_dashed(text), dashed)
    except (ValueError, re.error) as error:
        raise GnbanError(f"`date_format` {form!r} is not a format such as '%d/%m/%Y'.") from error
    return dates


def _read(text: pd.Series, form: str) -> pd.DatetimeIndex:
    if re.search("%[VWU]", form) and not re.search("%[uwaA]", form):  # a week alone is its first day
        text, form = text + (" Sun" if "%U" in form else " Mon"), f"{form} %a"
    dates = pd.DatetimeIndex(pd.to_datetime(text, "coerce", format=form)).tz_localize(None)
    if "%V" in form:  # pandas 2 takes a 53rd week that a year does not have for the next year's first
        has_its_year = [pd.isna(date) or f"{date:%G}" in written for date, written in zip(dates, text, strict=True)]
        return dates.where(np.array(has_its_year, bool))
    return dates
