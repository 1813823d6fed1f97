"""The user's own functions. Only a flag or an argument runs one: a stored file never does."""

import contextlib
import functools
import hashlib
import inspect
import runpy
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from breakout.errors import InputError, UnnamedCodeError, describe, did_you_mean
from breakout.settings import Settings
from breakout.settings.values import UserFunction, is_users, setting_for

FUNCTIONS = ("network", "loss", "returns")
ROLES = ("game", *FUNCTIONS)


class UserCode:
    """By role, as this call gives them. `game` and `loss` may also be names that run no code."""

    def __init__(self, **given: UserFunction | None) -> None:
        self.given = {role: code for role, code in given.items() if code}
        self.game = self.given.get("game")
        # Now, since running a function may change the values that it refers to.
        self._hashes = {role: _hash_function(x) for role, x in self.given.items() if callable(x)}

    def check(self, settings: Settings, needs_network: bool) -> None:
        """Refuse a function that is missing or is not the run's, without running any."""
        for role in FUNCTIONS:
            stored, given = getattr(settings, role), setting_for(self.given.get(role))
            if is_users(stored) and not given and (needs_network or role != "network"):
                value = "FILE.py:FUNCTION" if stored.startswith("<") else stored
                raise UnnamedCodeError(f"These settings name the {role} {stored}", role, value)
            if given and _function_name(given) != _function_name(stored):
                raise InputError(f"This run's {role} is {stored or 'the default'}, not {given}.")
            if is_users(given) and role not in self._hashes:
                _find_file(given)

    def used_by(self, settings: Settings) -> "UserCode":
        """Without the functions that this value of a sweep has no use for."""
        used = [role for role in self.given if role == "game" or is_users(getattr(settings, role))]
        return UserCode(**{role: self.given[role] for role in used})

    def hashes(self) -> dict[str, str]:
        """They tell apart runs whose functions differ but have the same names."""
        files = {}
        for role, given in self.given.items():
            if isinstance(given, str) and is_users(given):
                if role == "game":  # `check_launch` has imported it.
                    files[role] = getattr(sys.modules.get(given.partition(":")[0]), "__file__", "")
                else:
                    files[role] = str(_find_file(given))
        return self._hashes | {k: digest(Path(x).read_bytes()) for k, x in files.items() if x}

    def load(self, role: str) -> Callable[..., Any] | None:
        given = self.given.get(role)
        if callable(given):
            return given
        return run_file(given) if given and is_users(given) else None


def run_file(function: str) -> Callable[..., Any]:
    """Run the file of FILE.py:FUNCTION, as a script would be run, and take the function from it."""
    path, name = _find_file(function), function.rpartition(":")[2]
    sys.path.insert(0, str(path.parent))
    try:
        names = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed: {describe(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
    found: Callable[..., Any] | None = names.get(name)
    if not callable(found):
        raise InputError(f"{path} has no function {name}.{did_you_mean(name, names)}")
    return found


@contextlib.contextmanager
def blaming(part: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{part} failed: {describe(error)}") from error


def digest(content: bytes | str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def _hash_function(function: Any) -> str:
    """Of its code and the values that it refers to. Equal functions may yet hash differently."""
    module = inspect.getmodule(
        function.func if isinstance(function, functools.partial) else function
    )
    try:
        cloudpickle.register_pickle_by_value(module)  # Or only the function's name would count.
        try:
            return digest(cloudpickle.dumps(function))
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    except Exception:  # Then nothing shows that another run had the same.
        return uuid.uuid4().hex[:16]


def _find_file(function: str) -> Path:
    file, _, name = function.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"Name your function as FILE.py:FUNCTION, not {function!r}.")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"There is no file {file} to take {name} from.")
    return path


def _function_name(name: str | None) -> str:
    """Its file may have moved, or Python may now give what a flag gave."""
    return str(name).rpartition(":")[2].strip("<> ").lower()
