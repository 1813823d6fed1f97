"""The errors that users see. Each message names a cause and, where there is one, a fix."""

import difflib
import re
import signal
import traceback
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A setting, a file or the installation is wrong. Nothing was changed. Exit status 2."""


class NewerFormatError(InputError):
    """A file was written by a later version of this package."""


class NoEffectError(InputError):
    def __init__(self, setting: str, reason: str) -> None:
        super().__init__(f"{setting} would have no effect here. {reason}")
        self.setting = setting


class UnnamedCodeError(InputError):
    """A stored file names a user's code, which only the user may ask to run."""

    def __init__(self, cause: str, argument: str, value: str) -> None:
        self.cause = f"{cause}, and stored files never run code."
        self.argument, self.value = argument, value
        super().__init__(f"{self.cause} To allow it, pass {argument}={value!r}.")


class RunError(RuntimeError):
    """Something failed while running. Exit status 1."""


class DivergedError(RunError):
    """Training produced NaN or infinity."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} became NaN or infinite, so nothing more was saved. "
            "The likely cause is a learning rate that is too high: lower --learning-rate, "
            "or lower learning_rate in the run's config.toml and resume."
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP ended the work."""

    def __init__(self, signal_number: int = signal.SIGINT) -> None:
        super().__init__(signal.Signals(signal_number).name)
        self.signal_number = signal_number
        self.run_dir: Path | None = None  # The run to resume, if one was training.


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence suggesting the nearest known word, or nothing if none is near."""
    nearest = difflib.get_close_matches(word, list(known), 1, cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200]


def describe(error: BaseException) -> str:
    """An exception's type, message and place."""
    if isinstance(error, RunError):
        return str(error)
    message = " ".join(str(error).split())
    return f"{type(error).__name__}: {message}{place(traceback.extract_tb(error.__traceback__))}"


def place(stack: traceback.StackSummary) -> str:
    return f" (in {stack[-1].name}, {Path(stack[-1].filename).name}:{stack[-1].lineno})"


def check_format_version(found: object, supported: int, source: object) -> None:
    """Refuse a stored file whose format this version cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(
            f"{source} has the format_version {found!r}, and needs a whole number "
            f"without quotes, such as {supported}."
        )
    if found > supported:
        raise NewerFormatError(
            f"{source} has format version {found}, and this version reads up to {supported}. "
            "Upgrade breakout-a3c."
        )


def name_of(function: object) -> str:
    """What runs and messages call a function of the user's."""
    return "<{}>".format(re.sub(r"\W", "", getattr(function, "__name__", "")) or "function")
