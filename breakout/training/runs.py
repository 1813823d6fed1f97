"""Claims the folders of new and resumed runs, and hands each one's plan to `launch`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from breakout.errors import InputError, Interrupted
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.checkpoint import Checkpoint, read_newest
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import RunFolder, existing_run, new_run
from breakout.storage.seeds_folder import read_seeds, seed_folder, write_seeds
from breakout.training.counters import fraction_done, scheduled_rate
from breakout.training.plan import Plan, Request, check_fits

Result = TypeVar("Result")


@dataclass
class Runs(Generic[Result]):
    request: Request
    launch: Callable[[Plan], Result]
    notes: list[str]  # For each run that begins.

    def start(self, settings: Settings, run_dir: PathLike | None) -> Result:
        self.request.check(settings, needs_network=True)
        with new_run(run_dir, settings) as folder:
            folder.write_config(settings)
            return self.launch(Plan(settings, folder, self.request, None, self.notes))

    def resume(self, run_dir: PathLike, changes: dict[str, Any]) -> Result:
        with existing_run(run_dir) as folder:
            stored, warnings = read_config(folder.config), list[str]()
            before, settings = Settings(**stored), Settings(**overlay(stored, changes))
            checkpoint = read_newest(folder.checkpoints, warnings.append)
            settings, notes = _continuation(before, settings, checkpoint, folder)
            self.request.check(settings, needs_network=checkpoint is None)
            folder.remove_partial_files()
            folder.write_config(settings)
            try:
                return self.launch(
                    Plan(settings, folder, self.request, checkpoint, notes, warnings)
                )
            except InputError:
                folder.write_config(before)
                raise

    def start_seeds(
        self, settings: Settings, seeds: list[int], run_dir: PathLike | None
    ) -> list[Result]:
        self.request.check(settings, needs_network=True)
        with new_run(run_dir, settings) as parent:
            for seed in seeds:
                RunFolder(seed_folder(parent.path, seed)).refuse_if_taken()
            write_seeds(parent.path, seeds, settings)
            return self._each_seed(parent)

    def resume_seeds(self, path: Path, changes: dict[str, Any]) -> list[Result]:
        with (parent := RunFolder(path)).locked():
            seeds, stored = read_seeds(path)
            settings = Settings(**overlay(stored, changes))
            self.request.check(settings, needs_network=False)
            # Every seed gets the changes now, so that a stop leaves none with the old budget.
            for folder in (RunFolder(seed_folder(path, seed)) for seed in seeds):
                if folder.holds_a_run() and overlay({}, changes):
                    with folder.locked():
                        folder.write_config(
                            Settings(**overlay(read_config(folder.config), changes))
                        )
            write_seeds(path, seeds, settings)
            return self._each_seed(parent)

    def _each_seed(self, parent: RunFolder) -> list[Result]:
        """Train the unfinished seeds, one after another, since each can use all the CPUs."""
        (seeds, stored), results = read_seeds(parent.path), []
        try:
            for seed in seeds:
                parent.follow()
                folder = RunFolder(seed_folder(parent.path, seed))
                if not folder.holds_a_run():
                    results.append(self.start(Settings(**stored, seed=seed), folder.path))
                elif not _is_finished(folder):
                    results.append(self.resume(folder.path, {}))
        except Interrupted as signal:
            parent.follow()
            signal.run_dir = parent.path
            raise
        return results


def _is_finished(folder: RunFolder) -> bool:
    """By the summary, which is the last thing that a run saves."""
    try:
        summary = json.loads(folder.summary.read_bytes())
        reached = summary["steps"], summary["seconds"]
    except (OSError, ValueError, KeyError):
        return False
    return fraction_done(Settings(**read_config(folder.config)), *reached) == 1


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
