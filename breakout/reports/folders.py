"""Finds the runs and the folders of seeds under a path, at any depth."""

import json
from pathlib import Path

from breakout.errors import InputError, check_format_version
from breakout.reports.curves import monitor_files
from breakout.storage.csv_files import MONITOR
from breakout.storage.seeds_folder import holds_seeds

SWEEP = "sweep.json"
SWEEP_VERSION = 4


def find_runs(path: Path) -> list[Path]:
    """Runs, folders of seeds and bare logs. A sweep's come in the order of its values."""
    if path.is_file():
        return [path.parent if path.name == MONITOR else path]
    if not path.is_dir():
        raise InputError(f"Cannot read {path}: No such file or folder.")
    if found := _search(path):
        return found
    raise InputError(f"There is no {MONITOR} in {path}, at any depth. Give a folder of runs.")


def is_in_sweep(path: Path) -> bool:
    return (path.parent / SWEEP).is_file()


def _search(folder: Path, descend: bool = True) -> list[Path]:
    if holds_seeds(folder):
        return [folder]
    if (folder / SWEEP).is_file():
        return list(filter(holds_seeds, _read_sweep(folder)))
    found = [folder] if monitor_files(folder) else []
    for child in sorted(folder.glob("[!.]*/")) if descend else []:
        found += _search(child, not child.is_symlink())  # A link may lead round in a circle.
    return found


def _read_sweep(folder: Path) -> list[Path]:
    path = folder / SWEEP
    try:
        content = json.loads(path.read_bytes())
        version, groups = content["format_version"], [folder / name for name in content["groups"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Name each of its folders.") from error
    check_format_version(version, SWEEP_VERSION, path)
    return groups
