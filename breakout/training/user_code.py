"""The user's own functions. Only a flag or an argument runs one: a stored file never does."""

from collections.abc import Callable
from typing import Any, NamedTuple

from breakout.errors import InputError, UnnamedCodeError
from breakout.settings import Settings
from breakout.settings.functions import UserFunction, find_file, is_users, load_users, setting_for
from breakout.training.fingerprint import describe_code, digest

FUNCTIONS = ("network", "loss", "returns")


class UserCode(NamedTuple):
    """As this call gives them. `game` and `loss` may also be names that run no code."""

    game: UserFunction | None = None
    network: UserFunction | None = None
    loss: UserFunction | None = None
    returns: UserFunction | None = None

    def check(self, settings: Settings, needs_network: bool) -> None:
        """Refuse a function that is missing or is not the run's, without running any."""
        for name in FUNCTIONS:
            stored, given = getattr(settings, name), setting_for(getattr(self, name))
            if is_users(stored) and not given and (needs_network or name != "network"):
                value = "FILE.py:FUNCTION" if stored.startswith("<") else stored
                raise UnnamedCodeError(f"These settings name the {name} {stored}", name, value)
            if given and _function_name(given) != _function_name(stored):
                raise InputError(f"This run's {name} is {stored or 'the default'}, not {given}.")
            if is_users(given) and isinstance(getattr(self, name), str):
                find_file(given)

    def used_by(self, settings: Settings) -> "UserCode":
        """Without the functions that this group of a sweep has no use for."""
        return self._replace(**{x: None for x in FUNCTIONS if not is_users(getattr(settings, x))})

    def fingerprint(self) -> str | None:
        """Tells apart runs whose functions differ but have the same names."""
        parts = [describe_code(self.game)] if callable(self.game) else []
        for given in (getattr(self, name) for name in FUNCTIONS):
            if is_users(setting_for(given)):
                parts.append(
                    describe_code(given) if callable(given) else find_file(given).read_bytes()
                )
        return digest(parts)

    def load(self, name: str) -> Callable[..., Any] | None:
        given = getattr(self, name)
        return load_users(given) if is_users(setting_for(given)) else None


def _function_name(name: str | None) -> str:
    """Its file may have moved, or Python may now give what a flag gave."""
    return str(name).rpartition(":")[2].strip("<> ").lower()
