"""The entry point. It imports next to nothing before Ctrl-C and errors are taken care of."""

import atexit
import gc
import os
import signal
import sys
import warnings
from typing import Any

from gnban_rdl.errors import GnbanError, GnbanWarning

INTERRUPTED = 128 + signal.SIGINT
COLLECTION_THRESHOLDS = (50_000, 100)  # new objects between looks at the young, and such looks between deeper ones


def main() -> None:
    # Most objects here come from imports and live to the end, so searching them for garbage only takes time.
    gc.set_threshold(*COLLECTION_THRESHOLDS)
    atexit.register(gc.freeze)
    pressed = []

    def interrupt(*details: Any) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        with warnings.catch_warnings():
            _show_our_warnings_in_one_line()
            from gnban_rdl.cli.app import app

            app(prog_name="gnban")
    except BaseException as error:
        if pressed:  # libraries turn Ctrl-C into errors of their own
            print("gnban: Stopped. The same command goes on from its last checkpoint.", file=sys.stderr)
            sys.exit(INTERRUPTED)
        if isinstance(error, GnbanError | OSError | MemoryError):
            sys.exit(f"gnban: {' '.join(_cause(error).splitlines())}")
        raise
    finally:
        signal.signal(signal.SIGINT, before)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"{os.strerror(error.errno)}{f': {error.filename}' if error.filename else ''}."
    return str(error) or "Out of memory."


def _show_our_warnings_in_one_line() -> None:
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if issubclass(category, GnbanWarning):
            print(f"gnban: Warning: {message}", file=sys.stderr)
        else:
            usual(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]
