"""Settings as a TOML file."""

import dataclasses
import tomllib
from typing import Any

import tomli_w

from breakout.errors import InputError, check_format_version
from breakout.settings import Settings, overlay
from breakout.storage.files import PathLike, local_path

FORMAT_VERSION = 3
MAX_BYTES = 1_000_000
WHOLE_FILE = 20  # A file that we wrote has well over this many settings, even after an edit.


def read_config(file: PathLike) -> dict[str, Any]:
    """The settings that a file gives, which need not be all of them."""
    path = local_path(file)
    try:
        with path.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes, so it is no config file.")
        given = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    version = given.pop("format_version", FORMAT_VERSION)
    check_format_version(version, FORMAT_VERSION, path)
    try:
        return overlay({}, migrate(given, version))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def migrate(given: dict[str, Any], version: int) -> dict[str, Any]:
    """The same recipe in today's settings. What a hand-written file leaves out stays left out."""
    if version == 1 and given.get("optimizer") == "adam":
        given = given | {"optimizer": "kingma_adam"}  # What that name meant then.
    if version < 3 and len(given) > WHOLE_FILE:
        given = {"bfloat16": False, "clip_frames": True} | given
        if given.get("preset", "fast") == "fast":
            given = {"initializer": "orthogonal"} | given
    return given


def format_config(settings: Settings) -> str:
    given = {k: v for k, v in dataclasses.asdict(settings).items() if v is not None}
    return tomli_w.dumps({"format_version": FORMAT_VERSION} | given)
