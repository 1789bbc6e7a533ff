"""The one error and the one warning that users are meant to see."""


class GnbanError(Exception):
    """Something the user can put right. The message is one line that names the cause and the fix."""


class GnbanWarning(UserWarning):
    """Something in the data that looks wrong, and what was done about it. Clean data raises none."""
