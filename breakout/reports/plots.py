"""Learning curves as a picture."""

import io
import warnings
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from breakout.errors import InputError
from breakout.reports.curves import Curve
from breakout.reports.events import WINDOW
from breakout.reports.groups import Group, LoggedRun
from breakout.reports.labels import label_groups
from breakout.reports.scores import RANDOM_SCORE, usual_mark
from breakout.storage.files import replacing

PUBLISHED = Path(__file__).with_name("published_curves.csv")
_MINUTES_IN = {"seconds": 1 / 60, "minutes": 1, "hours": 60}
_UNNAMED = "_nolegend_"
_WIDTH, _HEIGHT = 6.5, 3.8  # In inches, without the legend.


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
        if group.scored or not group.failed:
            lines[label] = _fair_curves(group.scored)
        if group.failed:  # Apart, or the mean of the others would end where these did.
            lines[f"{label}, failed"] = _fair_curves(group.failed)
        for note in group.notes:
            warnings.warn(f"{label}: {note}", stacklevel=3)
    games = [group.first.settings.get("game", "unknown game") for group in groups] or ["breakout"]
    return draw_curves(lines, list(dict.fromkeys(games)), x, published)


def _fair_curves(runs: list[LoggedRun]) -> list[Curve]:
    return [run.curve for run in runs if np.isfinite(run.curve.scores).any()]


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
    counts = {len(seeds) for seeds in lines.values() if seeds}
    for label, seeds in lines.items():
        if not seeds:
            axes.plot([], [], ls="", label=f"{label} (no curve)")
        elif len(seeds) > 1 and len(counts) > 1:
            _draw_group(axes, seeds, f"{label}, {len(seeds)} seeds", unit)
        else:
            _draw_group(axes, seeds, label, unit)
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
    axes.ticklabel_format(style="plain", useOffset=False)
    if x == "steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # 500, 20k or 1.5M.
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    averaged = f"{max(counts)} seeds" if len(counts) == 1 else "seeds"
    band = f"line: mean of {averaged}; band: lowest to highest" if axes.collections else None
    _draw_legend(figure, axes, band)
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


def _draw_legend(figure: Figure, axes: Axes, title: str | None) -> None:
    """Below the curves, so that it covers none, in as many columns as fit the figure's width."""
    # Left to itself, Matplotlib hides a label that begins with _, and reads $ as mathematics.
    named = [line for line in axes.lines if line.get_label() != _UNNAMED]
    for columns in (4, 3, 2, 1):
        legend = axes.legend(
            handles=named,
            title=title,
            ncols=columns,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.5,  # Room for the axis's numbers and name.
            frameon=False,
            fontsize="small",
            title_fontsize="small",
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        inches = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if inches.width + 1 <= _WIDTH:
            break
    figure.set_size_inches(max(_WIDTH, inches.width + 1), _HEIGHT + inches.height)


def _draw_published(axes: Axes, steps: float, names: list[str]) -> None:
    """Each as far as our runs go, and for at least two points."""
    table = np.genfromtxt(PUBLISHED, delimiter=",", names=True, dtype=None, encoding="utf-8")
    for name in names or dict.fromkeys(table["run"]):
        run = table[table["run"] == name]
        run = run[: max(2, (run["steps"] <= 1.01 * steps).sum())]
        label = f"{name} (published)"
        axes.plot(run["steps"], run["mean_score_100"], lw=1.2, ls="-.", label=label)


def save_figure(figure: Figure, path: Path) -> None:
    # TrueType, since publishers refuse the Type 3 fonts that are the default.
    with replacing(path) as partial, mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(partial, format=path.suffix.lower()[1:], dpi=110)


def _draw_group(axes: Axes, curves: list[Curve], label: str, unit: str) -> None:
    """The mean of the seeds, and a band from the lowest to the highest, as far as all reach."""
    xs = [curve.steps if unit == "steps" else curve.minutes / _MINUTES_IN[unit] for curve in curves]
    end = min(values[-1] for values in xs)
    grid = np.linspace(min(end, max(values[0] for values in xs)), end, 400)
    ys = np.array([np.interp(grid, at, c.scores) for at, c in zip(xs, curves, strict=True)])
    (line,) = axes.plot(grid, ys.mean(axis=0), label=label, marker="." if grid[0] == end else "")
    if len(curves) > 1:
        colour = line.get_color()
        axes.fill_between(grid, ys.min(axis=0), ys.max(axis=0), color=colour, alpha=0.2, lw=0)
        for at, curve in zip(xs, curves, strict=True):  # Those that ran further go on alone.
            axes.plot(at[at > end], curve.scores[at > end], color=colour, lw=0.7, label=_UNNAMED)
