"""Which sales say something about demand."""

import numpy as np

from gnban_rdl.data.step import Step

LAUNCH = 4  # steps with a sale that the first zeros would have held at the series' later pace
TYPO = 20  # times the size of a series' large sales
LARGE_RANK, LARGE_SHARE = 3, 0.01  # a large sale is the third largest, or the one that 1% of the sales pass
FEWEST_SALES = 10  # to judge one of them by
ECHO = 0.2  # of a peak: sales as large a year away, or on the step beside it, show that it is real
ECHO_DAYS = 7


def from_first_sale(sales: np.ndarray) -> np.ndarray:
    """Zeros before the first sale are from before the launch, unless so slow a series could have had them anyway."""
    sold = sales > 0
    first = sold.argmax(1)
    missed = (first - np.isnan(sales).argmin(1)) * np.count_nonzero(sold, axis=1) / (sales.shape[1] - first)
    return np.where(np.arange(sales.shape[1]) < (first * (missed > LAUNCH))[:, None], np.float32("nan"), sales)


def is_whole(sales: np.ndarray) -> np.ndarray:
    """[series] whether it sells whole units."""
    return ~(sales > np.floor(sales)).any(1)


def without_typos(sales: np.ndarray, step: Step) -> np.ndarray:
    """A lone value far beyond all the series' others, which no other year repeats, counts as unknown."""
    values = np.fmax(sales, 0)
    sold, largest = np.count_nonzero(values, axis=1), values.max(1)
    # The cheap test: the largest stands far above the mean of the others.
    suspects = np.flatnonzero((sold >= FEWEST_SALES) & (largest * sold > TYPO / 2 * values.sum(1) / LARGE_RANK))
    ranked = np.sort(values[suspects], axis=1)[:, ::-1]
    large = ranked[np.arange(len(suspects)), LARGE_RANK - 1 + (LARGE_SHARE * sold[suspects]).astype(int)]
    series, at = np.nonzero(values[suspects] > TYPO * large[:, None])
    if not len(series):
        return sales
    series, reach = suspects[series], step.within(ECHO_DAYS)
    years = np.add.outer([-step.year, step.year], np.arange(-reach, reach + 1)).ravel()
    around = at[:, None] + np.append(years, [-1, 1])
    inside = (around >= 0) & (around < values.shape[1])
    lone = (values[series[:, None], around * inside] * inside).max(1) < ECHO * values[series, at]
    sales = sales.copy()
    sales[series[lone], at[lone]] = np.nan
    return sales
