"""The command line: errors become one line and an exit status.

This module imports only the standard library, so that it can explain a missing package.
"""

import contextlib
import io
import os
import sys
import traceback
from typing import NoReturn

from breakout.errors import InputError, Interrupted, RunError, describe
from breakout.machine import INSTALL
from breakout.threads import handling_signals


def run() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A path may not fit the encoding.
    # Plots only go to files. A notebook's shell passes on a backend that may not load here.
    os.environ["MPLBACKEND"] = "agg"
    with handling_signals():
        status = main(sys.argv[1:])
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, AttributeError):  # A closed one is None.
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
    except ModuleNotFoundError as error:
        if "." in str(error.name):
            return _explain_import(error)
        return _fail(f"The package {error.name} is not installed. Run: {INSTALL}", 2)
    except Exception as error:
        return _explain_import(error)


def _explain_import(error: Exception) -> int:
    """Name the library that failed as it loaded. Any other error keeps its traceback."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals["__name__"].partition(".")[0]
        if frame.f_code.co_name == "<module>" and package != "breakout":
            return _fail(
                f"{package} is installed, but failed as it loaded: {describe(error)}. "
                f"If the packages' versions do not fit each other, run: {INSTALL}",
                2,
            )
    raise error


def _fail(message: str, status: int) -> int:
    with contextlib.suppress(OSError):  # The status still tells.
        print("error:", *message.splitlines(), file=sys.stderr)
    return status
