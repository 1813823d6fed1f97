"""A sweep: a folder of seeds for each value of one setting. `sweep.json` keeps their order."""

import json
import re
from pathlib import Path, PurePath
from typing import Any

from breakout.errors import InputError, check_format_version
from breakout.storage.config_file import FORMAT_VERSION
from breakout.storage.files import write_atomically

SWEEP = "sweep.json"


def holds_sweep(folder: Path) -> bool:
    return (folder / SWEEP).is_file()


def group_name(setting: str, value: Any) -> str:
    return setting + "=" + re.sub(r"[^\w.+-]+", "_", PurePath(str(value)).name).strip("_.")


def write_sweep(folder: Path, setting: str, groups: list[str]) -> None:
    content = {"format_version": FORMAT_VERSION, "setting": setting, "groups": groups}
    write_atomically(folder / SWEEP, json.dumps(content, indent=2).encode())


def read_sweep(folder: Path) -> list[Path]:
    path = folder / SWEEP
    try:
        content = json.loads(path.read_bytes())
        version, groups = content["format_version"], [folder / name for name in content["groups"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Name each of its folders.") from error
    check_format_version(version, FORMAT_VERSION, path)
    return groups
