"""One id in two spellings, as a spreadsheet or a new export leaves it: 001 and 1, 1 and 1.0, North and NORTH."""

import numpy as np
import pandas as pd

from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.errors import GnbanError

MIN_STEPS = 8


def plain(values: pd.Index | pd.Series) -> pd.Series:
    """What all spellings of a value have in common."""
    text = as_text(values).str.normalize("NFKC").str.lower()
    return text.str.replace(r"^0*([0-9]+?)(?:[.,]0+)?$", r"\1", regex=True).str.rstrip(".")


def check_ids(keys: pd.DataFrame, filled: np.ndarray, refuse: bool, notes: list[str]) -> None:
    """Ids that look alike are two series if they have rows side by side, and one if they take turns."""
    for name in keys:
        place, values = pd.factorize(keys[name])
        common = plain(values)
        alike = [group.index for _, group in common[common.duplicated(keep=False)].groupby(common)]
        for spellings in alike if refuse else ():
            rows = np.sum([filled[place == spelling].any(0) for spelling in spellings], axis=0)
            if rows.max() == 1 and rows.sum() >= max(MIN_STEPS, len(np.trim_zeros(rows)) / 2):
                first, second = sorted(map(str, values[spellings]))[:2]
                raise GnbanError(
                    f"Column {name!r} holds {first!r} on some dates and {second!r} on the others: spell them alike, "
                    "or set `as_is` to respelt_ids if they are two series."
                )
        if alike:
            first, second = sorted(map(str, values[alike[0]]))[:2]
            notes.append(f"{name} holds ids that look alike, such as {first!r} and {second!r}; they stay apart.")


def respelt(keys: pd.Index, ours: pd.Series, dated: bool) -> pd.Series:
    """A joined table's `keys` in the spelling of the series, where they plainly mean one of `ours`.

    In a table without dates, a key that also stands there in our spelling is another thing of a like name.
    """
    theirs, ours = as_text(keys), as_text(ours).drop_duplicates()
    spelling = pd.Series(ours.to_numpy(), plain(ours).to_numpy())
    meant = plain(keys).map(spelling[~spelling.index.duplicated(keep=False)]).astype(theirs.dtype)
    only_case = (meant.str.lower() == theirs.str.lower()).fillna(False)
    return theirs.mask(meant.notna() & (~meant.isin(theirs) | (only_case & dated)), meant)
