"""Finds the runs and the folders of seeds under a path, at any depth."""

from pathlib import Path

from breakout.errors import InputError
from breakout.reports.curves import monitor_files
from breakout.storage.csv_files import MONITOR
from breakout.storage.seeds_folder import holds_seeds
from breakout.storage.sweep_folder import holds_sweep, read_sweep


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
    return holds_sweep(path.parent)


def _search(folder: Path, descend: bool = True) -> list[Path]:
    if holds_seeds(folder):
        return [folder]
    if holds_sweep(folder):
        return list(filter(holds_seeds, read_sweep(folder)))
    found = [folder] if monitor_files(folder) else []
    for child in sorted(folder.glob("[!.]*/")) if descend else []:
        found += _search(child, not child.is_symlink())  # A link may lead round in a circle.
    return found
