"""Finds the runs under some paths, and groups those that are seeds of one setting."""

import itertools
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from breakout.errors import InputError
from breakout.reports.curves import Curve, game_of, monitor_files, read_curve
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import EVALUATIONS, MONITOR, Row, read_log
from breakout.storage.files import PathLike, local_path
from breakout.storage.migrations import upgrade_settings
from breakout.storage.run_folder import FAILURE
from breakout.storage.sweep_folder import (
    holds_seeds,
    holds_sweep,
    read_seeds,
    read_sweep,
    seed_folder,
)

# Runs that differ only in these, or in `eval_*`, are seeds of one setting.
_INCIDENTAL = ("seed", "device", "checkpoint_seconds", "stall_seconds", "milestones")
_FREE_TO_CHANGE = ("steps", "minutes", "name")  # A run that was extended or renamed is the same.
_HOLD_PATHS = ("init_from", "network", "loss", "returns")
_NO_CURVE = Curve(*np.zeros((4, 0)))


class Changed(str):
    """The values of a setting that changed during a run, such as "0.01 then 0.002"."""


@dataclass
class LoggedRun:
    """What was trained, and how it went."""

    path: Path
    seeds_folder: Path | None
    curve: Curve = _NO_CURVE
    games: int = 0  # In training.
    began: float | None = None
    has_settings: bool = False  # A bare log tells only its game.
    settings: dict[str, Any] = field(default_factory=dict)  # Of the latest launch.
    setup: dict[str, Any] = field(default_factory=dict)  # Those that matter, of all launches.
    fingerprint: str | None = None  # Of the user's own functions and the starting model.
    evaluation: Row | None = None  # The last, which in a finished run is of the final weights.
    failure: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return int(self.curve.steps.max(initial=0))


@dataclass
class Group:
    runs: list[LoggedRun]
    path: Path  # Of the folder of seeds, if the group is all of it, or else of the first run.

    @property
    def first(self) -> LoggedRun:
        """It speaks for all, since they have one setup and one fingerprint."""
        return self.runs[0]

    @property
    def scored(self) -> list[LoggedRun]:
        return [run for run in self.runs if run.games and not run.failure]

    @property
    def failed(self) -> list[LoggedRun]:
        return [run for run in self.runs if run.failure]

    @property
    def notes(self) -> list[str]:
        return [f"{run.path.name} {note}" for run in self.runs for note in run.notes]


def read_groups(
    given: Iterable[PathLike | Iterable[PathLike]], frame_skip: int | None = None
) -> list[Group]:
    """The groups, in the order of the paths. Those under one path are in order of their values."""
    named = [p for each in given for p in ([each] if isinstance(each, str | os.PathLike) else each)]
    places: dict[Path, int] = {}
    for place, root in enumerate(map(local_path, named)):
        for path in _find(root):
            places.setdefault(path.resolve(), place)
    runs = [run for path in places for run in _read_runs(path, frame_skip)]
    if runs and not any(run.games or run.failure for run in runs):
        raise InputError("No game has ended in these runs yet, so they have no curve.")
    groups = _in_order(_pool(_without_copies(runs)))
    return sorted(groups, key=lambda group: places[group.first.seeds_folder or group.path])


def _find(path: Path) -> list[Path]:
    """Runs, folders of seeds and bare logs. A sweep's come in the order of its values."""
    if path.is_file():
        return [path.parent if path.name == MONITOR else path]
    if not path.is_dir():
        raise InputError(f"Cannot read {path}: No such file or folder.")
    if found := _search(path):
        return found
    raise InputError(f"There is no {MONITOR} in {path}, at any depth. Give a folder of runs.")


def _search(folder: Path, descend: bool = True) -> list[Path]:
    if holds_seeds(folder):
        return [folder]
    if holds_sweep(folder):
        return list(filter(holds_seeds, read_sweep(folder)))
    found = [folder] if monitor_files(folder) or (folder / FAILURE).is_file() else []
    for child in sorted(folder.glob("[!.]*/")) if descend else []:
        found += _search(child, not child.is_symlink())  # A link may lead round in a circle.
    return found


def _read_runs(path: Path, frame_skip: int | None) -> list[LoggedRun]:
    if not holds_seeds(path):
        return [_read_run(path, frame_skip, {})]
    seeds, planned = read_seeds(path)
    runs = [
        _read_run(seed_folder(path, seed), frame_skip, planned | {"seed": seed}) for seed in seeds
    ]
    # A seed that has written no summary has no fingerprint, but one command began them all.
    if len(fingerprints := {run.fingerprint for run in runs} - {None}) == 1:
        for run in runs:
            (run.fingerprint,) = fingerprints
    return runs


def _read_run(path: Path, frame_skip: int | None, planned: dict[str, Any]) -> LoggedRun:
    """`path` is a run's folder or a monitor file. A folder of seeds has `planned` its settings."""
    run = LoggedRun(path, path.parent if planned else None)
    files = monitor_files(path)
    if (path / FAILURE).is_file():
        error = (path / FAILURE).read_text(encoding="utf-8", errors="replace")
        run.failure = " ".join(error.split()) or "no reason is recorded."
        run.notes.append(f"failed: {run.failure}")
        files = [file for file in files if file.stat().st_size]
    logs = [read_log(file) for file in files]
    header = logs[0][0] if logs else {}
    run.began, run.games = header.get("t_start"), sum(len(rows) for _, rows in logs)
    if logs:
        run.curve = read_curve(path, frame_skip)
    if not (run.games or run.failure):
        run.notes.append("has ended no game yet, and is left out." if logs else "has not begun.")

    earlier: dict[str, list[Any]] = {}
    if not files or (files[0].name == MONITOR and ("format_version" in header or not header)):
        run.settings, earlier, run.fingerprint = _read_what_ran(path)
    run.has_settings = bool(run.settings or planned)
    run.settings = run.settings or planned or {"game": game_of(header)}
    run.setup = _setup(run.settings, earlier)
    if run.has_settings and not run.failure and (path / EVALUATIONS).exists():
        evaluations = read_log(path / EVALUATIONS)[1]
        run.evaluation = evaluations[-1] if evaluations else None
    return run


def _read_what_ran(folder: Path) -> tuple[dict[str, Any], dict[str, list[Any]], str | None]:
    """The settings, their earlier values and the fingerprint."""
    path, config = folder / "summary.json", folder / "config.toml"
    try:
        summary = json.loads(path.read_bytes()) if path.exists() else {}
        settings = upgrade_settings(summary.get("settings", {}), summary.get("settings_version"))
        earlier = {name: list(old) for name, old in summary.get("earlier_settings", {}).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it or move it away.") from error
    if not settings and config.exists():  # The second choice, since it may have been edited.
        settings = read_config(config)
    return settings, earlier, str(summary.get("fingerprint") or "") or None


def _setup(settings: dict[str, Any], earlier: dict[str, list[Any]]) -> dict[str, Any]:
    setup = {}
    for name in settings | earlier:
        if name in _INCIDENTAL or name.startswith("eval_"):
            continue
        history = [*([] if name in _FREE_TO_CHANGE else earlier.get(name, [])), settings.get(name)]
        values = [value for value, _ in itertools.groupby(history)]
        if name in _HOLD_PATHS:
            # A report is handed in, so it names no home folder. Windows's paths take both slashes.
            values = [value and PureWindowsPath(str(value)).name for value in values]
        if len(values) > 1:
            setup[name] = Changed(" then ".join("none" if x is None else str(x) for x in values))
        elif values[0] is not None:
            setup[name] = values[0]
    return setup


def _are_alike(a: LoggedRun, b: LoggedRun) -> bool:
    return (a.seeds_folder, a.setup, a.fingerprint) == (b.seeds_folder, b.setup, b.fingerprint)


def _are_twins(a: LoggedRun, b: LoggedRun) -> bool:
    same_seed = a.settings.get("seed") == b.settings.get("seed")
    return a.has_settings and b.has_settings and same_seed and _are_alike(a, b)


def _without_copies(runs: list[LoggedRun]) -> list[LoggedRun]:
    """Only a copy began at the very same moment. Of the two, keep the one that went further."""
    kept: list[LoggedRun] = []
    for run in runs:
        for index, other in enumerate(kept):
            if run.began and run.began == other.began and _are_twins(run, other):
                kept[index], copy = (run, other) if run.steps > other.steps else (other, run)
                kept[index].notes.append(f"and {copy.path.name} are copies, so they count once.")
                break
        else:
            kept.append(run)
    return kept


def _pool(runs: list[LoggedRun]) -> list[Group]:
    """A run that may or may not repeat the others gets a group of its own."""
    groups: list[Group] = []
    pools: list[Group] = []
    for run in runs:
        has_twin = any(other is not run and _are_twins(run, other) for other in runs)
        if has_twin:
            run.notes.append("has the settings and seed of another run, so neither is pooled.")
        if has_twin or not _is_fully_known(run):
            groups.append(Group([run], run.path))
        elif pool := next((pool for pool in pools if _are_alike(run, pool.first)), None):
            pool.runs.append(run)
        else:
            pools.append(Group([run], run.path))
            groups.append(pools[-1])
    folders = [group.first.seeds_folder for group in groups]
    for group, folder in zip(groups, folders, strict=True):
        if folder and folders.count(folder) == 1:
            group.path = folder
    return groups


def _is_fully_known(run: LoggedRun) -> bool:
    """Without a fingerprint, two functions or models that have one name may still differ."""
    own_game = str(run.settings.get("game")).startswith("<")
    own_parts = own_game or run.settings.get("network") or run.settings.get("init_from")
    return run.has_settings and bool(run.fingerprint or run.seeds_folder or not own_parts)


def _in_order(groups: list[Group]) -> list[Group]:
    """Sweeps stay as they are. The others are sorted by their settings, and then their folders."""
    keys = dict.fromkeys(key for group in groups for key in group.first.setup if key != "name")

    def values(group: Group) -> list[Any]:
        if (folder := group.first.seeds_folder) and holds_sweep(folder.parent):
            return []
        return [_natural(value) for value in (*map(group.first.setup.get, keys), group.path)]

    return sorted(groups, key=values)


def _natural(value: Any) -> tuple[Any, ...]:
    """A key that puts no value first, 1e-05 before 0.001, and net2 before net10."""
    if value is None:
        return ()
    if isinstance(value, int | float):
        return 0, value
    parts = re.split(r"(\d+(?:\.\d+)?)", str(value))  # Every second part is a number.
    return 1, [float(part) if index % 2 else part for index, part in enumerate(parts)]
