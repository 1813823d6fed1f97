"""Groups of runs side by side: how they differ, how well they end, and how soon they get there."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import scipy

from breakout.reports.curves import Curve
from breakout.reports.groups import Group
from breakout.reports.labels import differing, label_groups
from breakout.reports.scores import confidence_interval
from breakout.reports.tables import as_markdown

HUMAN_SCORE = 30.5  # On Breakout.
SEEDS_FOR_INTERVAL = 3  # With two, Student's interval is 13 times as wide as their difference.
SEEDS_FOR_BOOTSTRAP = 5
_SOURCES = {
    "evaluation": "Final scores are each run's last evaluation. Training scores reach the mark.",
    "training": "Final scores are the mean of each run's last 100 training games, "
    "since not every run has an evaluation.",
}


@dataclass(frozen=True)
class Comparison:
    """`rows` has a dictionary for each group. Printing it gives a Markdown table."""

    rows: list[dict[str, Any]]
    notes: list[str]

    def __str__(self) -> str:
        return as_markdown(self.rows, self.notes)

    _repr_markdown_ = __str__


def compare_groups(groups: list[Group], score: float | None) -> Comparison:
    runs = [run for group in groups for run in group.runs]
    scored_by = "evaluation" if all(run.evaluation for run in runs) else "training"
    rows, notes = [], [_SOURCES[scored_by]]
    for group, label in zip(groups, label_groups(groups), strict=True):
        curves = [run.curve for run in group.runs]
        mark = usual_mark(group.settings.get("game")) if score is None else score
        row = {"name": label, "differs_in": differing(group, groups), "seeds": len(curves)}
        rows.append(row | _score_columns(group, scored_by) | _speed_columns(curves, mark))
        notes += [f"{label}: {note}" for note in group.notes + _cautions(group, scored_by)]
    if any(row["mark"] is None for row in rows):
        notes.append("A game with no usual mark has no steps to it. Set one with --score.")
    return Comparison(rows, notes)


def usual_mark(game: str | None) -> float | None:
    """The human score on Breakout, or the score at which Gymnasium calls a task solved."""
    if game == "breakout":
        return HUMAN_SCORE
    spec = gymnasium.registry.get(str(game))
    return spec.reward_threshold if spec else None


def _score_columns(group: Group, scored_by: str) -> dict[str, Any]:
    last_means = [float(run.curve.scores[-1]) for run in group.runs]
    scores = training_scores = [mean for mean in last_means if not math.isnan(mean)]
    if scored_by == "evaluation":
        scores = [run.evaluation["mean"] for run in group.runs if run.evaluation]
    many = len(scores) >= SEEDS_FOR_BOOTSTRAP
    return {
        "scored_by": scored_by,
        "final_scores": scores,
        "final_score": statistics.fmean(scores) if scores else None,
        "interval": confidence_interval(scores) if len(scores) >= SEEDS_FOR_INTERVAL else None,
        "interquartile_mean": float(_interquartile_mean(scores)) if many else None,
        "bootstrap_interval": _bootstrap_interval(scores) if many else None,
        "training_scores": training_scores,
    }


def _interquartile_mean(scores: Any, axis: int = 0) -> Any:
    """The mean of the middle half, which one failed seed hardly moves (Agarwal et al., 2021)."""
    return scipy.stats.trim_mean(scores, 0.25, axis)


def _bootstrap_interval(scores: list[float]) -> tuple[float, float]:
    """Seeded and sorted, so that the same scores always give the same 95% interval."""
    result = scipy.stats.bootstrap(
        [sorted(scores)], _interquartile_mean, method="percentile", rng=0
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def _speed_columns(curves: list[Curve], mark: float | None) -> dict[str, Any]:
    ends = [int(curve.steps[-1]) for curve in curves]
    seconds = 60 * sum(float(curve.minutes[-1]) for curve in curves)
    reached = [] if mark is None else [_first_reaching(curve, mark) for curve in curves]
    return {
        "steps": min(ends, default=0),
        "mark": mark,
        "seeds_reaching": sum(steps < math.inf for steps, _ in reached),
        "steps_to_mark": _median([steps for steps, _ in reached]),
        "minutes_to_mark": _median([minutes for _, minutes in reached]),
        "steps_per_second": sum(ends) / seconds if seconds else None,
    }


def _first_reaching(curve: Curve, mark: float) -> tuple[float, float]:
    """Steps and minutes. A mean of fewer than 100 games counts only if it is the run's last."""
    counts = curve.full | (np.arange(len(curve.full)) == len(curve.full) - 1)
    reached = curve.at(counts & (curve.scores >= mark))
    if not len(reached.steps):
        return math.inf, math.inf
    return float(reached.steps[0]), float(reached.minutes[0])


def _median(values: list[float]) -> float | None:
    """A seed that never got there counts as the slowest, and is not left out."""
    median = statistics.median(values or [math.inf])
    return median if median < math.inf else None


def _cautions(group: Group, scored_by: str) -> list[str]:
    notes, ends = [], [run.curve.steps[-1] for run in group.runs]
    if len(ends) < SEEDS_FOR_INTERVAL:
        notes.append("too few seeds for an interval. Train with --seeds 0,1,2.")
    if ends and min(ends) < 0.9 * max(ends):
        notes.append(f"its {len(ends)} seeds have not all come equally far.")
    for run, end in zip(group.runs, ends, strict=True):
        if math.isnan(run.curve.scores[-1]):
            notes.append(f"{run.path.name} has ended too few games for a fair training score.")
        if scored_by == "evaluation" and run.evaluation and run.evaluation["step"] < 0.9 * end:
            notes.append(f"{run.path.name} has trained on since its last evaluation.")
    return notes
