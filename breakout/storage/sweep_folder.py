"""A folder of seeds has a run for each seed, and a sweep has such a folder for each value.

`seeds.json` and `sweep.json` list them, so that a kill loses none that had not begun.
"""

import json
from pathlib import Path
from typing import Any

from breakout.errors import InputError, check_format_version
from breakout.settings import Settings
from breakout.settings.values import Seeds
from breakout.storage.config_file import FORMAT_VERSION, as_read, as_stored
from breakout.storage.files import write_atomically

SEEDS, SWEEP = "seeds.json", "sweep.json"


def holds_seeds(folder: Path) -> bool:
    return (folder / SEEDS).is_file()


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}"


def runs_in(folder: Path) -> list[Path]:
    """Those of a folder of seeds or of a sweep. Any other path has none."""
    groups = read_sweep(folder) if holds_sweep(folder) else [folder] * holds_seeds(folder)
    return [seed_folder(group, seed) for group in groups for seed in read_seeds(group)[0]]


def write_seeds(folder: Path, seeds: list[int], settings: Settings) -> None:
    given = {k: v for k, v in as_stored(settings).items() if k != "seed"}
    content = {"format_version": FORMAT_VERSION, "seeds": seeds, "settings": given}
    write_atomically(folder / SEEDS, json.dumps(content, indent=2).encode())


def read_seeds(folder: Path) -> tuple[list[int], dict[str, Any]]:
    """The seeds, and the settings for those that have not begun."""
    path = folder / SEEDS
    try:
        content = json.loads(path.read_bytes())
        check_format_version(content["format_version"], FORMAT_VERSION, path)
        settings = as_read(content["settings"], content["format_version"], folder)
        return Seeds().parse(f"seeds in {path}", content["seeds"]), settings
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Name each seed's folder instead."
        ) from error


def holds_sweep(folder: Path) -> bool:
    return (folder / SWEEP).is_file()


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
