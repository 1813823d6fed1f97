"""Several runs from one command: a folder of seeds, or a sweep, which has one for each value."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from breakout.errors import InputError, Interrupted, UnnamedCodeError
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import RunFolder, new_run
from breakout.storage.seeds_folder import read_seeds, runs_in, seed_folder, write_seeds
from breakout.storage.sweep_folder import holds_sweep, read_sweep, write_sweep
from breakout.training.counters import fraction_done
from breakout.training.plan import Request
from breakout.training.runs import with_own_start


class Group(NamedTuple):
    name: str  # Of its folder in a sweep. A lone folder of seeds has none.
    settings: Settings
    request: Request


class Member(NamedTuple):
    """One run of a group. Its folder is looked up late, since the whole may have been moved."""

    root: RunFolder
    group: str
    seed: int
    request: Request

    def folder(self) -> RunFolder:
        self.root.follow()
        return RunFolder(seed_folder(self.root.path / self.group, self.seed))

    def settings(self) -> Settings:
        if (run := self.folder()).holds_a_run():
            return Settings(**read_config(run.config))
        return Settings(**read_seeds(run.path.parent)[1], seed=self.seed)


Trainer = Callable[[list[Member]], list[Any]]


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
        requests = {}
        for folder in read_sweep(path) if holds_sweep(path) else [path]:
            settings = Settings(**overlay(read_seeds(folder)[1], changes))
            if folder == path:
                request.check(settings, needs_network=False)
                requests[""] = request
                continue
            requests[folder.name] = request._replace(code=request.code.used_by(settings))
            try:
                requests[folder.name].check(settings, needs_network=False)
            except UnnamedCodeError:
                raise
            except InputError as error:
                raise InputError(f"{error} You can resume {folder} by itself.") from error
        runs = list(map(RunFolder, runs_in(path)))
        if changes := _without_spent_budget(runs, overlay({}, changes)):
            _store_changes([path / name for name in requests], runs, changes)
        return _finish(root, requests, train)


def _store_changes(groups: list[Path], runs: list[RunFolder], changes: dict[str, Any]) -> None:
    """Every run gets them now, so that a stop leaves none with the old budget."""
    for group in groups:
        seeds, stored = read_seeds(group)
        write_seeds(group, seeds, with_own_start(Settings(**overlay(stored, changes)), group))
    for run in filter(RunFolder.holds_a_run, runs):
        with run.locked():
            settings = Settings(**overlay(read_config(run.config), changes))
            run.write_config(with_own_start(settings, run.path))


def _finish(root: RunFolder, requests: dict[str, Request], train: Trainer) -> list[Any]:
    members = [
        Member(root, name, seed, request)
        for name, request in requests.items()
        for seed in read_seeds(root.path / name)[0]
    ]
    try:
        return train([member for member in members if not _is_finished(member.folder(), {})])
    except Interrupted as signal:
        root.follow()
        signal.run_dir = root.path
        raise


def _without_spent_budget(runs: list[RunFolder], changes: dict[str, Any]) -> dict[str, Any]:
    """A budget that a run has already passed must not replace the one that it was trained on."""
    if all(_is_finished(run, {}) and _is_finished(run, changes) for run in runs):
        return {}
    for run in (run for run in runs if _is_finished(run, changes)):
        stored = read_config(run.config)
        wanted = Settings(**overlay(stored, changes))
        if (wanted.steps, wanted.minutes) != (stored.get("steps"), stored.get("minutes")):
            raise InputError(f"{run.path} is already past that budget. Give a larger total.")
    return changes


def _is_finished(run: RunFolder, changes: dict[str, Any]) -> bool:
    """By the summary, which is the last thing that a run saves."""
    with contextlib.suppress(OSError, json.JSONDecodeError, KeyError):
        summary = json.loads(run.summary.read_bytes())
        settings = Settings(**overlay(read_config(run.config), changes))
        return fraction_done(settings, summary["steps"], summary["seconds"]) == 1
    return False
