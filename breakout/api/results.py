"""Plots and comparisons of runs."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from breakout.errors import InputError
from breakout.reports.comparison import Comparison, compare_groups
from breakout.reports.groups import read_groups
from breakout.settings.values import Choice, Count, Number
from breakout.storage.files import PathLike, output_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    *paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    x: str = "steps",
    published: bool = False,
    frame_skip: int | None = None,
) -> "Figure":
    """Draw the learning curves of runs, any folders of them, and Stable-Baselines3's logs.

    `x` is "steps" or "time". `published` adds other systems' curves on Breakout.
    `frame_skip` units of another tool's logged length make one step.
    """
    from breakout.reports.plots import draw_groups, save_figure

    target = None if out is None else output_path(out, (".png", ".svg", ".pdf"))
    skip = None if frame_skip is None else Count(1).parse("frame_skip", frame_skip)
    figure = draw_groups(read_groups(paths, skip), Choice("steps", "time").parse("x", x), published)
    if target:
        save_figure(figure, target)
    return figure


def compare(
    *paths: PathLike | Iterable[PathLike],
    score: float | None = None,
    out: PathLike | None = None,
    frame_skip: int | None = None,
) -> Comparison:
    """A table with a row for each group of runs that `plot` would draw.

    `score` is the mark for the steps and minutes. It defaults to the game's usual one.
    `out` is a `.csv`, `.tex` or `.md` file for the table. `frame_skip` is as for `plot`.
    """
    from breakout.reports.tables import save_table

    target = None if out is None else output_path(out, (".csv", ".tex", ".md"))
    mark = None if score is None else Number(-math.inf).parse("score", score)
    skip = None if frame_skip is None else Count(1).parse("frame_skip", frame_skip)
    if not (groups := read_groups(paths, skip)):
        raise InputError("Name at least one run to compare.")
    table = compare_groups(groups, mark)
    if target:
        save_table(table.rows, table.notes, target)
    return table
