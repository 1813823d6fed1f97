"""Claims the folder of a new or resumed run, and hands its plan to `launch`."""

import dataclasses
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from breakout.errors import InputError
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.checkpoint import Checkpoint, read_newest
from breakout.storage.config_file import START, read_config
from breakout.storage.files import PathLike, explaining_disk_errors
from breakout.storage.run_folder import RunFolder, existing_run, new_run
from breakout.storage.textbook_file import critic_beside
from breakout.training.counters import fraction_done, scheduled_rate
from breakout.training.plan import Plan, Request, check_fits

Result = TypeVar("Result")
Launch = Callable[[Plan], Result]


def start(
    settings: Settings,
    run_dir: PathLike | None,
    request: Request,
    notes: list[str],
    launch: Launch[Result],
) -> Result:
    request.check(settings, needs_network=True)
    with new_run(run_dir, settings) as folder:
        folder.write_config(settings := with_own_start(settings, folder.path))
        return launch(Plan(settings, folder, request, None, notes))


def resume(
    run_dir: PathLike, changes: dict[str, Any], request: Request, launch: Launch[Result]
) -> Result:
    with existing_run(run_dir) as folder:
        stored, warnings = read_config(folder.config), list[str]()
        before, settings = Settings(**stored), Settings(**overlay(stored, changes))
        checkpoint = read_newest(folder.checkpoints, warnings.append)
        settings, notes = _continuation(before, settings, checkpoint, folder)
        request.check(settings, needs_network=checkpoint is None)
        folder.remove_partial_files()
        folder.write_config(settings := with_own_start(settings, folder.path))
        try:
            return launch(Plan(settings, folder, request, checkpoint, notes, warnings))
        except InputError:
            folder.write_config(before)
            raise


def with_own_start(settings: Settings, folder: Path) -> Settings:
    """Copy the model of `init_from` into the folder, which then needs no path to outside."""
    source = Path(settings.init_from or "")
    if not source.is_file() or source.resolve() == (copy := folder / START / source.name).resolve():
        return settings
    with explaining_disk_errors(copy):
        copy.parent.mkdir(exist_ok=True)
        critic = critic_beside(source) if source.suffix.lower() == ".h5" else None
        for file in filter(None, (source, critic)):
            shutil.copyfile(file, copy.with_name(file.name))
    return dataclasses.replace(settings, init_from=str(copy))


def _continuation(
    before: Settings, settings: Settings, checkpoint: Checkpoint | None, folder: RunFolder
) -> tuple[Settings, list[str]]:
    """The settings to resume with, and what to tell the user about it."""
    if checkpoint is None:
        if folder.has_results():
            raise InputError(
                f"{folder.path} has lost its checkpoints. "
                "Start a new run from one of its models, with train --init-from."
            )
        return settings, ["The run had not saved yet, so it starts from the beginning."]
    check_fits(checkpoint.spec, settings, f"This run (is {folder.config.name} edited?)")
    if checkpoint.spec.game.env_kwargs != (settings.env_kwargs or {}):
        trained = checkpoint.spec.game.env_kwargs
        raise InputError(
            f"This run has the env_kwargs {trained}. Put those back in {folder.config}."
        )
    if checkpoint.optimizer != settings.optimizer:
        raise InputError(f"This run uses {checkpoint.optimizer}. Put that back in {folder.config}.")

    steps, seconds = checkpoint.state.steps, checkpoint.state.seconds
    where = f"{steps:,} steps and {seconds / 60:.1f} minutes"
    old_fraction, fraction = (fraction_done(s, steps, seconds) for s in (before, settings))
    if fraction == 1:
        if old_fraction < 1:
            raise InputError(f"The run is already at {where}. Give a larger total.")
        return before, [f"The run is finished, at {where}. To extend it, give a larger --steps."]
    notes = [f"Resuming at {where}."]
    old_rate, rate = scheduled_rate(before, old_fraction), scheduled_rate(settings, fraction)
    if rate != old_rate:
        notes.append(
            f"The schedule now spans the new budget: the learning rate moves from {old_rate:.2g} "
            f"to {rate:.2g}, and falls to 0 at the new end."
        )
    return settings, notes
