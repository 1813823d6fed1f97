"""Finds the runs that a user names, reads their curves, and groups the seeds of one setting."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from breakout.errors import InputError
from breakout.game_names import resolve_game
from breakout.games.spec import Array
from breakout.reports.events import WINDOW
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import MONITOR, read_log
from breakout.storage.files import PathLike, local_path
from breakout.storage.seeds_folder import holds_seeds, read_seeds, seed_folder

# Runs that differ only in these, or in `eval_*`, are seeds of one setting.
_INCIDENTAL = ("seed", "device", "checkpoint_seconds", "stall_seconds", "milestones")


class Curve(NamedTuple):
    """The mean score of the last 100 games, as it stood after each game."""

    steps: Array
    minutes: Array
    scores: Array


@dataclass
class Group:
    settings: dict[str, Any]
    seeds: int = 0  # Counting those in which no game has ended yet, and so have no curve.
    curves: list[Curve] = field(default_factory=list)
    label: str = ""


def read_groups(given: Iterable[PathLike | Iterable[PathLike]]) -> list[Group]:
    named = [p for each in given for p in ([each] if isinstance(each, str | os.PathLike) else each)]
    groups: list[Group] = []
    loose: list[Group] = []
    for path in {path.resolve(): path for path in map(local_path, named)}.values():
        if holds_seeds(path):
            seeds, settings = read_seeds(path)
            groups.append(group := Group(_essential(settings)))
            runs = [seed_folder(path, seed) for seed in seeds]
        else:
            runs, new = [path], Group(_essential(_settings_of(path)))
            group = next((old for old in loose if old.settings == new.settings), new)
            if group is new:
                groups.append(new)
                loose.append(new)
        group.seeds += len(runs)
        group.curves += [curve for curve in map(read_curve, runs) if len(curve.steps)]
    if groups and not any(group.curves for group in groups):
        raise InputError("No game has ended in these runs yet, so they have no curve.")
    _label(groups)
    return groups


def differing(group: Group, peers: list[Group]) -> dict[str, Any]:
    """The group's settings that not all peers share. Another tool's log tells only its game."""
    return {
        key: value
        for key, value in group.settings.items()
        for peer in peers
        if key == "game" or "path" not in group.settings | peer.settings
        if key != "name" and peer.settings.get(key) != value
    }


def _monitor_files(path: Path) -> list[Path]:
    """Ours, or one for each of Stable-Baselines3's environments."""
    if not path.is_dir():
        return [path] if path.exists() else []
    if (path / MONITOR).exists():
        return [path / MONITOR]
    return sorted(path.glob(f"[!.]*{MONITOR}"))


def _settings_of(path: Path) -> dict[str, Any]:
    if not (files := _monitor_files(path)):
        missing = "it holds no monitor.csv" if path.exists() else "No such file or folder"
        raise InputError(f"Cannot read {path}: {missing}. Give a run folder or a folder of seeds.")
    header, config = read_log(files[0])[0], files[0].with_name("config.toml")
    if files[0].name == MONITOR and config.exists() and ("format_version" in header or not header):
        return read_config(config)
    game = str(header.get("env_id") or "unknown game")
    with contextlib.suppress(InputError):
        game = resolve_game(game)[0]
    return {"game": game, "name": path.resolve().name, "path": str(path)}


def read_curve(path: Path) -> Curve:
    logs = [read_log(file) for file in _monitor_files(path)]
    games = []
    for header, rows in logs:
        began = header.get("t_start", 0) - min(other.get("t_start", 0) for other, _ in logs)
        # Stable-Baselines3 counts an Atari game's frames, before its wrappers skip three in four.
        skipped = 4 if "NoFrameskip" in str(header.get("env_id")) else 1
        games += [(began + r["t"], r["r"], r["l"] / skipped, r.get("step", np.nan)) for r in rows]
    seconds, scores, lengths, steps = np.reshape(sorted(games, key=lambda g: g[0]), (-1, 4)).T
    totals, ends = np.concatenate([[0], np.cumsum(scores)]), np.arange(1, len(games) + 1)
    starts = np.maximum(ends - WINDOW, 0)
    steps = np.cumsum(lengths) if np.isnan(steps).any() else steps
    return Curve(steps, seconds / 60, (totals[ends] - totals[starts]) / (ends - starts))


def _essential(settings: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in settings.items() if k not in _INCIDENTAL and not k.startswith("eval_")}


def _label(groups: list[Group]) -> None:
    """The name, or the game and preset; then whatever tells apart the groups that share that."""
    titles = [
        g.settings.get("name") or f"{g.settings.get('game')} {g.settings.get('preset')}"
        for g in groups
    ]
    for group, title in zip(groups, titles, strict=True):
        peers = [other for other, same in zip(groups, titles, strict=True) if same == title]
        if len(peers) > 1 and "path" in group.settings:
            title = group.settings["path"]
        group.label = ", ".join([title, *(f"{k}={v}" for k, v in differing(group, peers).items())])
