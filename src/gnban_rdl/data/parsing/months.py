"""The names of months and weekdays inside dates."""

import re
from collections import defaultdict
from functools import cache
from unicodedata import combining, normalize

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl", "tr")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
FILLERS = ("de", "del", "of", "the", "den", "feira", "st", "nd", "rd", "th", "er")
EXCEL_MONTHS = {"mrz": "Mar"}
SHORTEST_NAME = 3
WORD = re.compile(r"[a-z]+")


def in_english(date: str) -> str:
    """The date with its month as in `MONTHS`, and with no weekday. A date with other words is returned as it is."""
    months, others = _vocabulary()
    folded = _folded(date)
    words = list(WORD.finditer(folded))
    # "mar." is both a Tuesday and March. A weekday comes first, and three numbers need no month's name.
    named = [word for word in words if word[0] in months] if len(re.findall(r"\d+", folded)) < 3 else []
    month = named[-1] if named else None
    if any(word[0] not in others for word in words if word is not month):
        return date
    return WORD.sub(lambda word: f" {months[word[0]]} " if month and word.span() == month.span() else " ", folded)


@cache
def _vocabulary() -> tuple[dict[str, str], set[str]]:
    """The month that each name or beginning of a name stands for, and the words that say nothing more."""
    from babel.dates import get_day_names, get_month_names

    meanings, others = defaultdict(set), set(FILLERS)
    for language in LANGUAGES:
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    for beginning in _beginnings(name):
                        meanings[beginning].add(MONTHS[number - 1])
                for name in get_day_names(width, context, language).values():
                    others.update(_beginnings(name))
    return {word: min(found) for word, found in meanings.items() if len(found) == 1} | EXCEL_MONTHS, others


def _beginnings(name: str) -> list[str]:
    word = WORD.findall(_folded(name))[0]
    return [word[:length] for length in range(min(len(word), SHORTEST_NAME), len(word) + 1)]


def _folded(text: str) -> str:
    plain = normalize("NFKD", text.lower().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i").replace("ø", "o"))
    return "".join(letter for letter in plain if not combining(letter))
