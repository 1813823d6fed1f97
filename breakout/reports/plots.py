"""Learning curves as a picture."""

import io
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from breakout.errors import InputError
from breakout.reports.comparison import usual_mark
from breakout.reports.curves import Curve
from breakout.reports.events import WINDOW
from breakout.reports.groups import Group
from breakout.reports.labels import label_groups
from breakout.storage.files import replacing

RANDOM_SCORE = 1.7  # On Breakout.
PUBLISHED = Path(__file__).with_name("published_curves.csv")
_MINUTES_IN = {"seconds": 1 / 60, "minutes": 1, "hours": 60}
_UNNAMED = "_nolegend_"
_WIDTH, _HEIGHT = 6.5, 4.2  # In inches, without the legend.


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show it without pyplot."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=100)
        return picture.getvalue()


def draw_groups(groups: list[Group], x: str, published: bool) -> Figure:
    if not groups and not published:
        raise InputError("Name at least one run to plot, or add --published.")
    lines = {}
    for group, label in zip(groups, label_groups(groups), strict=True):
        lines[label] = [run.curve for run in group.runs if np.isfinite(run.curve.scores[-1])]
        for note in group.notes:
            warnings.warn(f"{label}: {note}", stacklevel=3)
    games = [group.settings.get("game", "unknown game") for group in groups] or ["breakout"]
    return draw_curves(lines, list(dict.fromkeys(games)), x, published)


def draw_curves(
    lines: dict[str, list[Curve]],
    games: list[str],
    x: str = "steps",
    published: bool | list[str] = False,
) -> Figure:
    """`lines` has each label's seeds. `published` asks for all published curves, or names some."""
    if published and x != "steps":
        raise InputError("The published curves have steps and no times. Leave out --x time.")
    figure = _Figure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
    axes = figure.subplots()
    curves = [curve for seeds in lines.values() for curve in seeds]
    unit = "steps" if x == "steps" else _time_unit(curves)
    for label, seeds in lines.items():
        if seeds:
            _draw_group(axes, seeds, label, unit)
        else:
            axes.plot([], [], label=f"{label} (no game yet)")
    if published and games == ["breakout"]:
        end = max((curve.steps[-1] for curve in curves), default=np.inf)
        _draw_published(axes, end, published if isinstance(published, list) else [])
    elif published:
        warnings.warn("The published curves are for Breakout, so they are left out.", stacklevel=4)
    if len(games) == 1:
        _draw_marks(axes, games[0])
    axes.set_title(", ".join(games), parse_math=False)
    axes.set_xlabel("steps" if x == "steps" else f"{unit} of training")
    axes.set_ylabel(f"mean score of the last {WINDOW} training games")
    if x == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # 500, 20k or 1.5M.
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    _draw_legend(figure, axes)
    return figure


def _time_unit(curves: list[Curve]) -> str:
    minutes = max((curve.minutes[-1] for curve in curves), default=0)
    return "seconds" if minutes < 3 else "minutes" if minutes < 180 else "hours"


def _draw_marks(axes: Axes, game: str) -> None:
    if (mark := usual_mark(game)) is not None:
        name = "human" if game == "breakout" else "solved"
        axes.axhline(mark, color="grey", lw=1, ls="--", label=f"{name} ({mark:g})")
    if game == "breakout":
        axes.axhline(RANDOM_SCORE, color="grey", lw=1, ls=":", label=f"random ({RANDOM_SCORE})")


def _draw_legend(figure: Figure, axes: Axes) -> None:
    # Left to itself, Matplotlib hides a label that begins with _, and reads $ as mathematics.
    named = [line for line in axes.lines if line.get_label() != _UNNAMED]
    band = "line: mean of seeds\nband: lowest to highest" if axes.collections else None
    legend = axes.legend(
        handles=named,
        title=band,
        loc="upper left",
        bbox_to_anchor=(1, 1),  # Beside the curves, so that it covers none.
        frameon=False,
        fontsize="small",
        title_fontsize="small",
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    inches = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
    figure.set_size_inches(_WIDTH + inches.width, max(_HEIGHT, inches.height + 1))


def _draw_published(axes: Axes, steps: float, names: list[str]) -> None:
    """Each as far as our runs go, and for at least two points."""
    table = np.genfromtxt(PUBLISHED, delimiter=",", names=True, dtype=None, encoding="utf-8")
    for name in names or dict.fromkeys(table["run"]):
        run = table[table["run"] == name]
        run = run[: max(2, (run["steps"] <= 1.01 * steps).sum())]
        label = f"{name} (published)"
        axes.plot(run["steps"], run["mean_score_100"], lw=1.2, ls="-.", label=label)


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix.lower()[1:], dpi=110)


def _draw_group(axes: Axes, curves: list[Curve], label: str, unit: str) -> None:
    """The mean of the seeds, and a band from the lowest to the highest, as far as all reach."""
    xs = [curve.steps if unit == "steps" else curve.minutes / _MINUTES_IN[unit] for curve in curves]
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
            axes.plot(at[at > end], curve.scores[at > end], color=colour, lw=0.7, label=_UNNAMED)
