"""A hash of the user's code, which is the same in every process while that code is the same."""

import functools
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterable
from typing import Any

import cloudpickle

DEPTH = 4  # How many functions and classes deep to follow what the code refers to.


def digest(parts: Iterable[object]) -> str | None:
    found = [part for part in parts if part]
    return hashlib.sha256(repr(found).encode()).hexdigest()[:16] if found else None


def describe_code(function: Any) -> Any:
    """Its instructions, and the values that it refers to."""
    try:
        return _describe(function, DEPTH)
    except Exception:  # Then nothing shows that another run had the same.
        return uuid.uuid4().bytes


def _describe(x: Any, depth: int) -> Any:
    if isinstance(x, list | tuple | dict):
        return [_describe(each, depth) for each in (x.items() if isinstance(x, dict) else x)]
    if isinstance(x, set | frozenset):
        return sorted(map(repr, x))
    if isinstance(x, functools.partial):
        return _describe([x.func, x.args, x.keywords], depth)
    if inspect.iscode(x):
        return x.co_code, x.co_names, _describe(x.co_consts, depth)
    is_code = inspect.isfunction(x) or inspect.isclass(x)
    if inspect.ismodule(x) or (is_code and (not depth or _is_a_librarys(x))):
        return x.__name__
    if inspect.isfunction(x):
        outer = inspect.getclosurevars(x)
        named = sorted({**outer.globals, **outer.nonlocals}.items())
        return _describe([x.__code__, x.__defaults__, named], depth - 1)
    if inspect.isclass(x):
        members = {k: v for k, v in vars(x).items() if inspect.isfunction(v) or k[0] != "_"}
        return _describe([members, x.__bases__], depth - 1)
    if isinstance(x, property | staticmethod | classmethod):
        return _describe(x.fget if isinstance(x, property) else x.__func__, depth)
    return cloudpickle.dumps(x)


def _is_a_librarys(x: Any) -> bool:
    package = str(x.__module__).partition(".")[0]
    return package in (*sys.stdlib_module_names, "gymnasium", "keras", "numpy", "tensorflow")
