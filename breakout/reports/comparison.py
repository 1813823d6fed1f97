"""Groups of runs side by side: how they differ, how well they end, and how soon they get there."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import scipy
from tabulate import tabulate

from breakout.reports.events import WINDOW
from breakout.reports.groups import Curve, Group, differing

HUMAN_SCORE = 30.5  # On Breakout.


@dataclass(frozen=True)
class Comparison:
    """`rows` has a dictionary for each group. Printing it gives a Markdown table."""

    rows: list[dict[str, Any]]
    notes: list[str]

    def __str__(self) -> str:
        table = tabulate(map(_cells, self.rows), "keys", "github", disable_numparse=True)
        return "\n\n".join([table, *self.notes])

    _repr_markdown_ = __str__


def confidence_interval(scores: list[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean."""
    if len(scores) < 2:
        return None
    error = statistics.stdev(scores) / math.sqrt(len(scores))
    margin = float(scipy.special.stdtrit(len(scores) - 1, 0.975)) * error
    return statistics.fmean(scores) - margin, statistics.fmean(scores) + margin


def compare_groups(groups: list[Group], score: float | None) -> Comparison:
    rows, notes = [], []
    for group in groups:
        curves, mark = group.curves, _mark(group, groups) if score is None else score
        finals, ends = [float(c.scores[-1]) for c in curves], [int(c.steps[-1]) for c in curves]
        reached = [_first_reaching(curve, mark) for curve in curves]
        minutes = sum(float(curve.minutes[-1]) for curve in curves)
        rows.append(
            {
                "name": group.label,
                "differs_in": differing(group, groups),
                "seeds": len(curves),
                "steps": min(ends, default=0),
                "final_scores": finals,
                "final_score": statistics.fmean(finals) if finals else None,
                "interval": confidence_interval(finals),
                "mark": mark,
                "seeds_reaching": sum(steps < math.inf for steps, _ in reached),
                "steps_to_mark": _median([steps for steps, _ in reached]),
                "minutes_to_mark": _median([minutes for _, minutes in reached]),
                "steps_per_second": sum(ends) / 60 / minutes if minutes else None,
            }
        )
        if len(curves) < 2:
            notes.append(f"{group.label}: too few seeds for an interval. Train with --seeds 0,1,2.")
        if len(curves) < group.seeds or (ends and min(ends) < 0.9 * max(ends)):
            notes.append(f"{group.label}: its {group.seeds} seeds have not all come equally far.")
    return Comparison(rows, notes)


def _mark(group: Group, groups: list[Group]) -> float:
    """The human score, the score at which Gymnasium calls a task solved, or the worst final one."""
    game = group.settings.get("game")
    if game == "breakout":
        return HUMAN_SCORE
    spec = gymnasium.registry.get(str(game))
    if spec and spec.reward_threshold is not None:
        return spec.reward_threshold
    peers = [other for other in groups if other.settings.get("game") == game]
    return min((float(curve.scores[-1]) for peer in peers for curve in peer.curves), default=0)


def _first_reaching(curve: Curve, mark: float) -> tuple[float, float]:
    """Steps and minutes. A mean of fewer than 100 games counts only if the run has no other."""
    first = min(WINDOW, len(curve.scores)) - 1
    reached = first + np.flatnonzero(curve.scores[first:] >= mark)
    if not len(reached):
        return math.inf, math.inf
    return float(curve.steps[reached[0]]), float(curve.minutes[reached[0]])


def _median(values: list[float]) -> float | None:
    """A seed that never got there counts as the slowest, and is not left out."""
    median = statistics.median(values or [math.inf])
    return median if median < math.inf else None


def _cells(row: dict[str, Any]) -> dict[str, str]:
    def number(key: str, style: str) -> str:
        return "-" if row[key] is None else format(row[key], style)

    return {
        "group": row["name"],
        "differs in": ", ".join(f"{k}={v}" for k, v in row["differs_in"].items()) or "-",
        "seeds": number("seeds", "d"),
        "steps": number("steps", ","),
        "final score": number("final_score", ".1f"),
        "95% interval": "{:.1f} to {:.1f}".format(*row["interval"]) if row["interval"] else "-",
        "mark": number("mark", ".4g"),
        "reached by": f"{row['seeds_reaching']} of {row['seeds']}",
        "steps to it": number("steps_to_mark", ",.0f"),
        "minutes": number("minutes_to_mark", ".1f"),
        "steps/s": number("steps_per_second", ",.0f"),
    }
