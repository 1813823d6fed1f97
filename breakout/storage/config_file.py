"""Settings as a TOML file."""

import json
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from breakout.errors import InputError, check_format_version
from breakout.settings import Settings
from breakout.storage.files import PathLike, local_path
from breakout.storage.migrations import upgrade_settings

FORMAT_VERSION = 5
START = "start"  # The folder in which a run keeps a copy of the model that it started from.


def read_config(file: PathLike) -> dict[str, Any]:
    """The settings that a file gives. They need not be all, nor ones that this code knows."""
    path = local_path(file)
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if (version := given.pop("format_version", None)) is not None:
        check_format_version(version, FORMAT_VERSION, path)
    return as_read(given, version, path.parent)


def format_config(settings: Settings) -> str:
    stored = as_stored(settings)
    if "null" in (text := json.dumps(settings.env_kwargs or {})):  # TOML has no word for it.
        stored["env_kwargs"] = text
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | stored)


def as_stored(settings: Settings) -> dict[str, Any]:
    """Every setting that has a value. Runs are handed in, so no path names a home folder."""
    stored = {k: v for k, v in settings.as_dict().items() if v is not None}
    for name in ("network", "loss", "returns"):
        if (path := Path(stored.get(name, ""))).is_absolute() or ".." in path.parts:
            stored[name] = path.name
    if settings.init_from:
        stored["init_from"] = f"{START}/{Path(settings.init_from).name}"
    return stored


def as_read(stored: dict[str, Any], version: int | None, folder: Path) -> dict[str, Any]:
    given = upgrade_settings(stored, version)
    start = Path(str(given.get("init_from")))
    if start.parent == Path(START) and (folder / start).is_file():
        given["init_from"] = str(folder / start)
    return given
