"""Settings that name a function: one of the package's, or a user's own."""

import importlib
import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from breakout.errors import InputError, describe, did_you_mean, name_of
from breakout.settings.values import Choice

UserFunction = Callable[..., Any] | str  # As the flag or the argument gives it.


def setting_for(given: Any) -> Any:
    """What a run records, for what the user gave."""
    if hasattr(given, "observation_space") and not callable(given):
        raise InputError("game must be an id, or a function that makes an environment each call.")
    return name_of(given) if callable(given) else given


def is_users(name: str | None) -> bool:
    return bool(name and (":" in name or name.startswith("<")))


class Function:
    """The package's function NAME_ROLE is chosen as NAME, so writing it is all that it takes."""

    def __init__(self, role: str | None = None, users_too: bool = True) -> None:
        self._role, self._users_too = role, users_too
        # Read and not imported, since `--help` and mistakes must not wait for TensorFlow.
        self._modules = {
            name: f"breakout.{folder}.{path.stem}"
            for folder in (("a3c", "variants") if role else ())
            for path in sorted((Path(__file__).parents[1] / folder).glob("*.py"))
            for name in re.findall(rf"^def ([a-z]\w*)_{role}\(", path.read_text("utf-8"), re.M)
        }
        self.metavar = "|".join([*self._modules, *["FILE.py:FUNCTION"] * users_too])

    def parse(self, name: str, value: Any) -> str:
        if self._users_too and isinstance(value, str) and is_users(value):
            return value
        if ".py" in str(value) or not self._modules:
            raise InputError(f"{name} must be {self.metavar}, not {value!r}.")
        return Choice(*self._modules).parse(name, value)

    def load(self, name: str) -> Any:
        return getattr(importlib.import_module(self._modules[name]), f"{name}_{self._role}")


LOSSES, OPTIMIZERS = Function("loss"), Function("optimizer", users_too=False)


def find_file(function: str) -> Path:
    """The file of FILE.py:FUNCTION."""
    file, _, name = function.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"Name your function as FILE.py:FUNCTION, not {function!r}.")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"There is no file {file} to take {name} from.")
    return path


def load_users(function: UserFunction) -> Callable[..., Any]:
    """Run the user's file, as a script would be run, and take the function from it."""
    if callable(function):
        return function
    path, name = find_file(function), function.rpartition(":")[2]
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
