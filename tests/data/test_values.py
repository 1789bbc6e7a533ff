import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.data.parsing.values import as_numbers
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError


def task(**options):
    return table_spec(None, "item", "date", "units", 1, **options)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "1.234,5", "1.000"], [1.5, 1234.5, 1000]),
        (["1,234.5", "1,000", "$2", "1e+3"], [1234.5, 1000, 2, 1000]),
        (["1\N{NO-BREAK SPACE}234,5", "(3)", "4-", "\N{MINUS SIGN}5"], [1234.5, -3, -4, -5]),
        (["TRUE", "no", "NA", "1.250"], [1, 0, nan, 1.25]),
    ],
)
def test_numbers_are_read_as_their_column_writes_them(texts, numbers):
    assert_array_equal(as_numbers(pd.Index(texts), task(), "units"), numbers)


@pytest.mark.parametrize(("text", "semicolons", "with_comma"), [("1,234", False, 1.234), ("1.234", True, 1234)])
def test_an_ambiguous_decimal_mark_is_refused_with_the_option_that_settles_it(text, semicolons, with_comma):
    with pytest.raises(GnbanError, match="set `decimal`"):
        as_numbers(pd.Index([text]), task(), "units", semicolons)
    assert as_numbers(pd.Index([text]), task(decimal=","), "units", semicolons) == [with_comma]
