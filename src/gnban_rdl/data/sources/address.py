"""The URLs of databases."""

import re
from urllib.parse import unquote

SCHEMES = ("postgresql", "postgres", "sqlite")


def is_url(source: object) -> bool:
    return isinstance(source, str) and "://" in source


def checked(url: str) -> str:
    """The URL, if it is safe to store and to show. The ValueError for any other does not repeat it."""
    scheme, _, rest = url.partition("://")
    if scheme not in SCHEMES:
        raise ValueError("a database's URL starts with postgresql:// or sqlite:///")
    if scheme != "sqlite" and re.search(r":.*@|(password|secret|_key)\s*=", unquote(rest), re.IGNORECASE | re.DOTALL):
        raise ValueError("a URL may not hold a password: put it in the environment variable PGPASSWORD")
    return url
