"""Settings as a TOML file."""

import tomllib
from typing import Any

import tomli_w

from breakout.errors import InputError, check_format_version
from breakout.settings import Settings
from breakout.storage.files import PathLike, local_path
from breakout.storage.migrations import upgrade_settings

FORMAT_VERSION = 4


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
    return upgrade_settings(given, version)


def format_config(settings: Settings) -> str:
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | settings.to_store())
