"""The command line: errors become one line and an exit status.

This module imports only the standard library, so that it can explain a missing package.
"""

import contextlib
import io
import os
import sys
import traceback
from typing import NoReturn

from breakout.errors import InputError, Interrupted, RunError
from breakout.machine import INSTALL
from breakout.threads import handling_signals


def run() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A path may not fit the encoding.
    with handling_signals():
        status = main(sys.argv[1:])
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        # All files are closed by now. A normal exit could hang or crash on a thread that is
        # still inside TensorFlow or the emulator.
        os._exit(status)


def main(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        from breakout.cli.commands import dispatch

        return dispatch(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except (RunError, OSError) as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt as error:
        return 128 + (error if isinstance(error, Interrupted) else Interrupted()).signal_number
    except Exception as error:
        # Packages that do not fit each other fail in many ways, but always while being imported.
        frames = traceback.extract_tb(error.__traceback__)[1:]
        if not isinstance(error, ImportError) and all(f.name != "<module>" for f in frames):
            raise
        return _fail(f"A package is missing or broken ({error}). Run: {INSTALL}", 2)


def _fail(message: str, status: int) -> int:
    print("error:", *message.splitlines(), file=sys.stderr)
    return status
