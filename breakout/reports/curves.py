"""A learning curve, from our monitor file or from those of another tool."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ale_py import roms

from breakout.errors import InputError
from breakout.games.names import resolve_game
from breakout.games.spec import Array
from breakout.reports.events import WINDOW
from breakout.storage.csv_files import MONITOR, Row, read_log


class Curve(NamedTuple):
    """The mean score of the last 100 games, as it stood after each game."""

    steps: Array
    minutes: Array
    scores: Array
    full: Array  # Whether 100 games had been played by then.

    def at(self, points: Array) -> "Curve":
        return Curve(*(column[points] for column in self))


def monitor_files(path: Path) -> list[Path]:
    """Ours, or one for each of Stable-Baselines3's environments."""
    if not path.is_dir():
        return [path] if path.exists() else []
    if (path / MONITOR).exists():
        return [path / MONITOR]
    return sorted(path.glob(f"[!.]*{MONITOR}"))


def game_of(header: dict[str, Any]) -> str:
    name = str(header.get("env_id") or "unknown game")
    try:
        return resolve_game(name.replace("-ram", ""))[0]
    except InputError:
        return name


def read_curve(path: Path, frame_skip: int | None = None) -> Curve:
    """`frame_skip` units of another tool's logged length make one step."""
    logs = [read_log(file) for file in monitor_files(path)]
    games = {game_of(header) for header, _ in logs}
    if len(games) > 1:
        raise InputError(f"{path} holds logs of {' and '.join(sorted(games))}. Name each file.")
    rows = [row for _, rows in logs for row in rows]
    if all("step" in row for row in rows):
        rows.sort(key=lambda row: row["step"])
        steps = _column(rows, "step")
    elif frame_skip is None and games <= set(roms.get_all_rom_ids()):
        raise InputError(
            f"{path} does not say whether its lengths are frames or steps. Give --frame-skip 4 if "
            "its Monitor came before the wrapper that skips frames, as in Stable-Baselines3's "
            "make_atari_env, or --frame-skip 1 if it came after, or the game itself skips them."
        )
    else:
        rows = _merge_by_time(logs)
        steps = np.cumsum(_column(rows, "l")) / (frame_skip or 1)
    if all("mean" in row for row in rows):
        scores = _column(rows, "mean")
    else:
        scores = _rolling_mean(_column(rows, "r"))
    curve = Curve(steps, _column(rows, "t") / 60, scores, np.arange(len(rows)) >= WINDOW - 1)
    if np.isnan(scores).all():  # Too short a run for a fair mean. It keeps its last game alone.
        return curve.at(np.arange(len(rows))[-1:])
    return curve.at(~np.isnan(scores))


def _merge_by_time(logs: list[tuple[dict[str, Any], list[Row]]]) -> list[Row]:
    """The games of all the files, with `t` on one clock."""
    earliest = min(header.get("t_start", 0) for header, _ in logs)
    merged = []
    for header, rows in logs:
        began, previous = header.get("t_start", 0) - earliest, 0.0
        for row in rows:
            if row["t"] < previous:  # The tool was started again, and its clock with it.
                began += previous
            previous = row["t"]
            merged.append(row | {"t": began + row["t"]})
    return sorted(merged, key=lambda row: row["t"])


def _rolling_mean(scores: Array) -> Array:
    totals = np.concatenate([[0], np.cumsum(scores)])
    ends = np.arange(1, len(totals))
    starts = np.maximum(ends - WINDOW, 0)
    means: Array = (totals[ends] - totals[starts]) / (ends - starts)
    return means


def _column(rows: list[Row], name: str) -> Array:
    return np.array([row[name] for row in rows], float)
