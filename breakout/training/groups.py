"""Several runs from one command: a folder of seeds, or a sweep, which has one for each value."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from breakout.errors import InputError, Interrupted
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import RunFolder, new_run
from breakout.storage.seeds_folder import read_seeds, seed_folder, write_seeds
from breakout.storage.sweep_folder import holds_sweep, read_sweep, write_sweep
from breakout.training.counters import fraction_done
from breakout.training.plan import Request
from breakout.training.runs import with_own_start


class Group(NamedTuple):
    name: str  # Of its folder in a sweep. A lone folder of seeds has none.
    settings: Settings
    request: Request


class Unfinished(NamedTuple):
    folder: Path
    settings: Settings
    request: Request


Trainer = Callable[[Iterator[Unfinished]], list[Any]]


def start_groups(
    groups: list[Group], seeds: list[int], swept: str, run_dir: PathLike | None, train: Trainer
) -> list[Any]:
    if len({group.name for group in groups}) < len(groups):
        raise InputError(f"The values of {swept} must differ from each other.")
    for group in groups:
        group.request.check(group.settings, needs_network=True)
    with new_run(run_dir, groups[0].settings) as root:
        for group in groups:
            RunFolder(folder := root.path / group.name).refuse_if_taken()
            for seed in seeds:
                RunFolder(seed_folder(folder, seed)).refuse_if_taken()
        for group in groups:
            (folder := root.path / group.name).mkdir(exist_ok=True)
            write_seeds(folder, seeds, with_own_start(group.settings, folder))
        if swept:
            write_sweep(root.path, swept, [group.name for group in groups])
        return _finish(root, {group.name: group.request for group in groups}, train)


def resume_groups(
    path: Path, changes: dict[str, Any], request: Request, train: Trainer
) -> list[Any]:
    with (root := RunFolder(path)).locked():
        names = [group.name for group in read_sweep(path)] if holds_sweep(path) else [""]
        requests, runs = {}, []
        for name in names:
            seeds, stored = read_seeds(path / name)
            settings = Settings(**overlay(stored, changes))
            requests[name] = (
                request._replace(code=request.code.used_by(settings)) if name else request
            )
            requests[name].check(settings, needs_network=False)
            runs += [RunFolder(seed_folder(path / name, seed)) for seed in seeds]
        changes = _without_spent_budget(runs, overlay({}, changes))
        # Every run gets the changes now, so that a stop leaves none with the old budget.
        for name in names if changes else []:
            seeds, stored = read_seeds(path / name)
            write_seeds(path / name, seeds, Settings(**overlay(stored, changes)))
        for run in filter(RunFolder.holds_a_run, runs if changes else []):
            with run.locked():
                run.write_config(Settings(**overlay(read_config(run.config), changes)))
        return _finish(root, requests, train)


def _finish(root: RunFolder, requests: dict[str, Request], train: Trainer) -> list[Any]:
    def unfinished() -> Iterator[Unfinished]:
        for name, request in requests.items():
            for seed in read_seeds(root.path / name)[0]:
                root.follow()
                run = RunFolder(seed_folder(root.path / name, seed))
                if not run.holds_a_run():
                    settings = Settings(**read_seeds(root.path / name)[1], seed=seed)
                    yield Unfinished(run.path, settings, request)
                elif not _is_finished(run, {}):
                    yield Unfinished(run.path, Settings(**read_config(run.config)), request)

    try:
        return train(unfinished())
    except Interrupted as signal:
        root.follow()
        signal.run_dir = root.path
        raise


def _without_spent_budget(runs: list[RunFolder], changes: dict[str, Any]) -> dict[str, Any]:
    """A budget that a run has already passed must not replace the one that it was trained on."""
    passed = [run for run in runs if _is_finished(run, changes)]
    for run in passed:
        stored = read_config(run.config)
        wanted = Settings(**overlay(stored, changes))
        if (wanted.steps, wanted.minutes) != (stored.get("steps"), stored.get("minutes")):
            if not all(_is_finished(each, {}) for each in runs):
                raise InputError(f"{run.path} is already past that budget. Give a larger total.")
            return {} if len(passed) == len(runs) else changes
    return changes


def _is_finished(run: RunFolder, changes: dict[str, Any]) -> bool:
    """By the summary, which is the last thing that a run saves."""
    with contextlib.suppress(OSError, json.JSONDecodeError, KeyError):
        summary = json.loads(run.summary.read_bytes())
        settings = Settings(**overlay(read_config(run.config), changes))
        return fraction_done(settings, summary["steps"], summary["seconds"]) == 1
    return False
