"""Groups the runs that are seeds of one setting, and only those."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from breakout.errors import InputError
from breakout.reports.curves import monitor_files
from breakout.reports.folders import find_runs, is_in_sweep
from breakout.reports.runs import Run, read_run
from breakout.storage.files import PathLike, local_path
from breakout.storage.seeds_folder import holds_seeds, read_seeds, seed_folder

# Runs that differ only in these, or in `eval_*`, are seeds of one setting.
_INCIDENTAL = ("seed", "device", "checkpoint_seconds", "stall_seconds", "milestones")


@dataclass
class Group:
    path: Path  # Of the folder of seeds, or of the first run.
    settings: dict[str, Any]
    has_config: bool = True
    fingerprint: str | None = None
    runs: list[Run] = field(default_factory=list)  # Those that have a curve.
    notes: list[str] = field(default_factory=list)

    def add(self, run: Run) -> None:
        """Of two runs with one seed, such as a run and its copy, keep the one that went further."""
        if not len(run.curve.steps):
            self.notes.append(f"{run.path.name} has ended no game yet, and is left out.")
            return
        for index, other in enumerate(self.runs):
            if other.settings.get("seed") == run.settings.get("seed"):
                self.runs[index] = max(other, run, key=lambda each: each.curve.steps[-1])
                names = f"{other.path.name} and {run.path.name}"
                self.notes.append(f"{names} have the same settings and seed, so they count once.")
                return
        self.runs.append(run)


def read_groups(
    given: Iterable[PathLike | Iterable[PathLike]], frame_skip: int | None = None
) -> list[Group]:
    """The groups, in the order of the paths. Those under one path are in order of their values."""
    named = [p for each in given for p in ([each] if isinstance(each, str | os.PathLike) else each)]
    groups: list[Group] = []
    seen = set()
    for root in map(local_path, named):
        start = len(groups)
        for path in find_runs(root):
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            if holds_seeds(path):
                groups.append(_read_seeds_folder(path, frame_skip))
            else:
                _pool(read_run(path, frame_skip), groups)
        groups[start:] = _in_order(groups[start:])
    if groups and not any(group.runs for group in groups):
        raise InputError("No game has ended in these runs yet, so they have no curve.")
    return groups


def _read_seeds_folder(folder: Path, frame_skip: int | None) -> Group:
    seeds, settings = read_seeds(folder)
    group = Group(folder, _essential(settings))
    for seed in seeds:
        if monitor_files(path := seed_folder(folder, seed)):
            run = read_run(path, frame_skip)
            group.add(replace(run, settings={"seed": seed} | run.settings))
        else:
            group.notes.append(f"{path.name} has not begun.")
    if len({run.fingerprint for run in group.runs} - {None}) > 1:
        group.notes.append("its seeds were trained with different code, so they are no repeats.")
    group.fingerprint = group.runs[0].fingerprint if group.runs else None
    return group


def _pool(run: Run, groups: list[Group]) -> None:
    """Add a loose run to the group of loose runs that it repeats, or else to a new one."""
    new = Group(run.path, _essential(run.settings), run.has_config, run.fingerprint)
    same = [
        group
        for group in groups
        if (group.settings, group.fingerprint) == (new.settings, new.fingerprint)
        and not holds_seeds(group.path)
    ]
    if not (same and _is_fully_known(run)):
        groups.append(new)
        same = [new]
    same[0].add(run)


def _is_fully_known(run: Run) -> bool:
    """Without a fingerprint, two functions or models that have one name may still differ."""
    own_game = str(run.settings.get("game")).startswith("<")
    own_parts = own_game or run.settings.get("network") or run.settings.get("init_from")
    return run.has_config and bool(run.fingerprint or not own_parts)


def _in_order(groups: list[Group]) -> list[Group]:
    """Sweeps stay as they are. The others are sorted by their settings, and then their folders."""
    keys = dict.fromkeys(key for group in groups for key in group.settings if key != "name")

    def values(group: Group) -> list[Any]:
        return [_natural(value) for value in (*map(group.settings.get, keys), group.path)]

    return sorted(groups, key=lambda group: [] if is_in_sweep(group.path) else values(group))


def _natural(value: Any) -> tuple[Any, ...]:
    """A key that puts no value first, 1e-05 before 0.001, and net2 before net10."""
    if value is None:
        return ()
    if isinstance(value, int | float):
        return 0, value
    parts = re.split(r"(\d+(?:\.\d+)?)", str(value))  # Every second part is a number.
    return 1, [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _essential(settings: dict[str, Any]) -> dict[str, Any]:
    kept = {k: v for k, v in settings.items() if k not in _INCIDENTAL and not k.startswith("eval_")}
    if "init_from" in kept:  # Each run has its own copy. The fingerprint says whether they differ.
        kept["init_from"] = PureWindowsPath(str(kept["init_from"])).name
    return kept
