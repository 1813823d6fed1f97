"""Parsers for the values of settings, which read alike from flags, files and Python."""

import ast
import contextlib
import json
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, Protocol

from breakout.errors import InputError, did_you_mean, name_of

UserFunction = Callable[..., Any] | str  # As the flag or the argument gives it.


class Parser(Protocol):
    metavar: str

    def parse(self, name: str, value: Any) -> Any:
        """The value in its proper type, or an `InputError` that names the setting."""


class Count:
    """A whole number, which may be written as 1000000, 1_000_000, 1,000,000, 1e6 or 1M."""

    metavar = "N"
    _SUFFIXES = (("k", "e3"), ("m", "e6"))

    def __init__(self, low: int, high: int = 10**12) -> None:
        self._low, self._high = low, high

    def parse(self, name: str, value: Any) -> int:
        text = str(value).strip().lower()
        first, *groups = text.split(",")
        if all(len(group) == 3 and group.isdigit() for group in groups):  # 1,5M is not 15M.
            text = "".join([first, *groups])
        for suffix, exponent in self._SUFFIXES:
            if text.endswith(suffix):
                text = text[:-1] + exponent
        try:
            number = Decimal(text)
            if self._low <= number <= self._high and number == int(number):
                return int(number)
        except ArithmeticError:
            pass
        raise InputError(
            f"{name} must be a whole number from {self._low} to {self._high:,}, not {value!r}."
        )


class Number:
    metavar = "X"

    def __init__(self, low: float, high: float = math.inf, open_low: bool = False) -> None:
        self._low, self._high, self._open_low = low, high, open_low

    def parse(self, name: str, value: Any) -> float:
        try:
            is_numeric = isinstance(value, str | numbers.Real) and not isinstance(value, bool)
            number = float(value) if is_numeric else math.nan
        except (ValueError, OverflowError):
            number = math.nan
        above_low = number > self._low if self._open_low else number >= self._low
        if math.isfinite(number) and above_low and number <= self._high:
            return number
        bounds = f"above {self._low}" if self._open_low else f"of at least {self._low}"
        if self._high < math.inf:
            bounds = f"from {self._low} to {self._high}"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}.")


class Seeds:
    metavar = "0,1,2"

    def parse(self, name: str, value: Any) -> list[int]:
        parts = value.replace(",", " ").split() if isinstance(value, str) else value
        if isinstance(parts, Iterable):
            seeds = [Count(0, 2**63 - 1).parse(f"each of {name}", part) for part in parts]
            if seeds and len(set(seeds)) == len(seeds):
                return seeds
        raise InputError(f"{name} must be different whole numbers, such as 0,1,2, not {value!r}.")


class Range:
    metavar = "LOW HIGH"

    def parse(self, name: str, value: Any) -> tuple[float, float]:
        if isinstance(value, list | tuple) and len(value) == 2:
            low, high = (Number(0, open_low=True).parse(name, end) for end in value)
            if low <= high:
                return low, high
        raise InputError(f"{name} must be two numbers, the lower first, not {value!r}.")


class Choice:
    def __init__(self, *options: str) -> None:
        self._options = options
        self.metavar = "|".join(options)

    def parse(self, name: str, value: Any) -> str:
        text = str(value).strip().lower()
        if text in self._options:
            return text
        raise InputError(
            f"{name} must be one of {', '.join(self._options)}, not {value!r}."
            + did_you_mean(text, self._options)
        )


class Switch:
    metavar = ""

    def parse(self, name: str, value: Any) -> bool:
        if isinstance(value, bool):
            return value
        raise InputError(f"{name} must be true or false, without quotes, not {value!r}.")


class Text:
    def __init__(self, metavar: str) -> None:
        self.metavar = metavar

    def parse(self, name: str, value: Any) -> str:
        if isinstance(value, str | os.PathLike) and str(value):
            return str(value)
        raise InputError(f"{name} must be a name, not {value!r}.")


class Function:
    """One of the package's, by one of these names, or a user's own."""

    def __init__(self, *names: str) -> None:
        self._names = names
        self.metavar = "|".join([*names, "FILE.py:FUNCTION"])

    def parse(self, name: str, value: Any) -> str:
        if isinstance(value, str) and is_users(value):
            return value
        if ".py" in str(value) or not self._names:
            raise InputError(f"{name} must be {self.metavar}, not {value!r}.")
        return Choice(*self._names).parse(name, value)


def setting_for(given: Any) -> Any:
    """What a run records, for a name or a function that the user gave."""
    if hasattr(given, "observation_space") and not callable(given):
        raise InputError("game must be an id, or a function that makes an environment each call.")
    return name_of(given) if callable(given) else given


def is_users(name: str | None) -> bool:
    return bool(name and (":" in name or name.startswith("<")))


class Keywords:
    """A JSON object, or the RL Zoo's form, which has no quotes for a shell to strip."""

    metavar = "KEY:VALUE,..."

    def parse(self, name: str, value: Any) -> dict[str, Any] | None:
        with contextlib.suppress(ValueError, TypeError):
            read = _read_value(value) if isinstance(value, str) else value
            # After a round trip through JSON, training gets just what the run will store.
            parsed = json.loads(json.dumps(_read_pairs(read) if isinstance(read, str) else read))
            if isinstance(parsed, dict) and "render_mode" not in parsed:
                return parsed or None
        raise InputError(
            f"{name} must be like is_slippery:False,map_name:8x8, or a JSON object, "
            f"with no render_mode, and not {value!r}."
        )


def _read_pairs(text: str) -> dict[str, Any]:
    found = {}
    for pair in split_at_commas(text[1:-1] if text.startswith("{") else text):
        key, value = (part.strip() for part in pair.split(":", 1))
        found[key] = _read_value(value)
        # Text that holds a space or a bracket is more likely a slip, unless it is in quotes.
        if not key.isidentifier() or (found[key] == value and re.search(r"^$|[\s(\[{]", value)):
            raise ValueError(pair)
    return found


def _read_value(text: str) -> Any:
    """As JSON or Python reads it, or else as the text itself."""
    for read in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, RecursionError):
            return read(text.strip())
    return text.strip()


def split_at_commas(text: str) -> list[str]:
    """But not at those inside brackets or double quotes."""
    parts, depth = [""], 0
    for piece in re.findall(r'"(?:\\.|[^"\\])*"|.', text, re.DOTALL):
        depth += (piece in "([{") - (piece in ")]}")
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]
