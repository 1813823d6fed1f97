"""Claims the folders of new and resumed runs, and hands each one's plan to `launch`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from breakout.errors import InputError, Interrupted
from breakout.settings import Settings, overlay
from breakout.storage.checkpoint import read_newest
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import RunFolder, existing_run, new_run
from breakout.storage.seeds_folder import read_seeds, seed_folder, write_seeds
from breakout.training.counters import fraction_done
from breakout.training.plan import Given, Plan, check_given, continuation

Result = TypeVar("Result")
Launch = Callable[[Plan], Result]


def start(
    settings: Settings,
    run_dir: PathLike | None,
    given: Given,
    notes: list[str],
    launch: Launch[Result],
) -> Result:
    check_given(settings, given, needs_network=True)
    with new_run(run_dir, settings) as folder:
        folder.write_config(settings)
        return launch(Plan(settings, folder, given, None, notes))


def resume(
    run_dir: PathLike, changes: dict[str, Any], given: Given, launch: Launch[Result]
) -> Result:
    with existing_run(run_dir) as folder:
        stored, warnings = read_config(folder.config), list[str]()
        before, settings = Settings(**stored), Settings(**overlay(stored, changes))
        checkpoint = read_newest(folder.checkpoints, warnings.append)
        settings, notes = continuation(before, settings, checkpoint, folder)
        check_given(settings, given, needs_network=checkpoint is None)
        folder.remove_partial_files()
        folder.write_config(settings)
        try:
            return launch(Plan(settings, folder, given, checkpoint, notes, warnings))
        except InputError:
            folder.write_config(before)
            raise


def start_seeds(
    settings: Settings,
    seeds: list[int],
    run_dir: PathLike | None,
    given: Given,
    notes: list[str],
    launch: Launch[Result],
) -> list[Result]:
    check_given(settings, given, needs_network=True)
    with new_run(run_dir, settings) as parent:
        for seed in seeds:
            RunFolder(seed_folder(parent.path, seed)).refuse_if_taken()
        write_seeds(parent.path, seeds, settings)
        return _each_seed(parent, given, notes, launch)


def resume_seeds(
    path: Path, changes: dict[str, Any], given: Given, launch: Launch[Result]
) -> list[Result]:
    with (parent := RunFolder(path)).locked():
        seeds, stored = read_seeds(path)
        settings = Settings(**overlay(stored, changes))
        check_given(settings, given, needs_network=False)
        # Every seed gets the changes now, so that a stop leaves none with the old budget.
        for folder in (RunFolder(seed_folder(path, seed)) for seed in seeds):
            if folder.holds_a_run() and overlay({}, changes):
                with folder.locked():
                    folder.write_config(Settings(**overlay(read_config(folder.config), changes)))
        write_seeds(path, seeds, settings)
        return _each_seed(parent, given, [], launch)


def _each_seed(
    parent: RunFolder, given: Given, notes: list[str], launch: Launch[Result]
) -> list[Result]:
    """Train the unfinished seeds, one after another, since each can use all the CPUs."""
    (seeds, stored), results = read_seeds(parent.path), []
    try:
        for seed in seeds:
            parent.follow()
            folder = RunFolder(seed_folder(parent.path, seed))
            if not folder.holds_a_run():
                results.append(
                    start(Settings(**stored, seed=seed), folder.path, given, notes, launch)
                )
            elif not _is_finished(folder):
                results.append(resume(folder.path, {}, given, launch))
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
