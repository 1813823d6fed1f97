"""A folder with a run for each seed. `seeds.json` says which, so that a kill loses none."""

import json
from pathlib import Path
from typing import Any

from breakout.errors import InputError, check_format_version
from breakout.settings import Settings
from breakout.settings.values import Seeds
from breakout.storage.config_file import FORMAT_VERSION, as_read, as_stored
from breakout.storage.files import write_atomically
from breakout.storage.sweep_folder import holds_sweep, read_sweep

SEEDS = "seeds.json"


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
