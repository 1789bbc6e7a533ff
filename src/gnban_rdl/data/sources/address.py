"""The URLs of databases."""

import re
from urllib.parse import unquote

SQLITE = "sqlite:///"  # and then a file's path
SERVERS = ("postgresql://", "postgres://")


def is_url(source: object) -> bool:
    return isinstance(source, str) and "://" in source


def checked(url: str) -> str:
    """The URL, if it is safe to store and to show. The ValueError for any other does not repeat it."""
    if url.startswith(SQLITE):
        return url
    if not url.startswith(SERVERS):
        raise ValueError(f"a database's URL starts with {SERVERS[0]} or {SQLITE}")
    if re.search(r"://.*:.*@|(password|secret|_key)\s*=", unquote(url), re.IGNORECASE | re.DOTALL):
        raise ValueError("a URL may not hold a password: put it in the environment variable PGPASSWORD")
    return url
