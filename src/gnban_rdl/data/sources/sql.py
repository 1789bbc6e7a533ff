"""Users' names and text inside SQL, where they stay names and text."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"
