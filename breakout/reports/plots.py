"""Learning curves as a picture."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from breakout.errors import InputError
from breakout.games.spec import Array
from breakout.reports.events import WINDOW
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import MONITOR, read_log
from breakout.storage.files import PathLike, local_path, output_path, replacing

BREAKOUT_MARKS = {"human": 30.5, "random": 1.7}

# Runs that differ only in these are seeds of one setting.
_INCIDENTAL = {"seed", "device", "checkpoint_seconds", "stall_seconds", "milestones"}
_INCIDENTAL |= {"eval_every", "eval_episodes", "eval_video"}


class Curve(NamedTuple):
    """The mean score of the last 100 games, as it stood after each game."""

    steps: Array
    minutes: Array
    scores: Array


def read_curve(run_dir: Path) -> Curve:
    rows = read_log(run_dir / MONITOR)[1]
    steps, seconds, scores = (np.array([row[key] for row in rows]) for key in ("step", "t", "r"))
    totals, ends = np.concatenate([[0], np.cumsum(scores)]), np.arange(1, len(rows) + 1)
    starts = np.maximum(ends - WINDOW, 0)
    return Curve(steps, seconds / 60, (totals[ends] - totals[starts]) / (ends - starts))


def plot_runs(run_dirs: Iterable[PathLike], file: PathLike, x: str = "steps") -> Path:
    path = output_path(file, (".png", ".svg", ".pdf"))
    save_figure(draw_runs(run_dirs, x), path)
    return path


def draw_runs(run_dirs: Iterable[PathLike], x: str = "steps") -> Figure:
    settings: list[dict[str, Any]] = []
    groups: list[list[Curve]] = []
    for run_dir in map(local_path, run_dirs):
        config = {
            k: v for k, v in read_config(run_dir / "config.toml").items() if k not in _INCIDENTAL
        }
        if config not in settings:
            settings.append(config)
            groups.append([])
        if (run_dir / MONITOR).exists() and len((curve := read_curve(run_dir)).steps):
            groups[settings.index(config)].append(curve)
    if not any(groups):
        raise InputError("No game has ended in these runs yet, so there is nothing to plot.")

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, curves in zip(_labels(settings), groups, strict=True):
        if curves:
            _draw_group(axes, curves, label, x)
        else:
            axes.plot([], [], label=f"{label} (no game yet)")
    if all(config.get("game") == "breakout" for config in settings):
        for name, score in BREAKOUT_MARKS.items():
            style = "--" if name == "human" else ":"
            axes.axhline(score, color="grey", lw=1, ls=style, label=f"{name} ({score})")
    axes.set_xlabel("steps (millions)" if x == "steps" else "minutes of training")
    axes.set_ylabel("mean score of the last 100 games")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="best")
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix.lower()[1:], dpi=110)


def _draw_group(axes: Axes, curves: list[Curve], label: str, x: str) -> None:
    """The mean of the seeds, and a band from the lowest to the highest, as far as all reach."""
    xs = [curve.steps / 1e6 if x == "steps" else curve.minutes for curve in curves]
    end = min(values[-1] for values in xs)
    grid = np.linspace(min(end, max(values[0] for values in xs)), end, 400)
    ys = np.array([np.interp(grid, at, c.scores) for at, c in zip(xs, curves, strict=True)])
    seeds = f", {len(curves)} seeds" if len(curves) > 1 else ""
    (line,) = axes.plot(
        grid, ys.mean(axis=0), label=label + seeds, marker="." if grid[0] == end else ""
    )
    if seeds:
        colour = line.get_color()
        axes.fill_between(grid, ys.min(axis=0), ys.max(axis=0), color=colour, alpha=0.2, lw=0)
        for at, curve in zip(xs, curves, strict=True):  # Those that ran further go on alone.
            axes.plot(at[at > end], curve.scores[at > end], color=colour, lw=0.7)


def _labels(settings: list[dict[str, Any]]) -> list[str]:
    """Game and preset, then whatever tells apart the groups that share those."""
    labels = []
    for config in settings:
        name = f"{config.get('game')} {config.get('preset')}"
        peers = [s for s in settings if f"{s.get('game')} {s.get('preset')}" == name]
        differing = [key for key in config if any(p.get(key) != config[key] for p in peers)]
        labels.append(", ".join([name, *(f"{key}={config[key]}" for key in differing)]))
    return labels
