"""Groups of runs side by side: how they differ, how well they end, and how soon they get there."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import scipy

from breakout.games.kinds import kind_of
from breakout.reports.curves import Curve
from breakout.reports.events import WINDOW
from breakout.reports.groups import Group, LoggedRun
from breakout.reports.labels import differing, label_groups
from breakout.reports.scores import confidence_interval, usual_mark
from breakout.reports.tables import as_markdown

SEEDS_FOR_INTERVAL = 3  # With two, Student's interval is 13 times as wide as their difference.
SEEDS_FOR_IQM = 5
SEEDS_FOR_BOOTSTRAP = 10  # With five, its "95%" interval holds the true value 91% of the time.
_SOURCES = {
    "evaluation": "A seed's final score is the mean over the games of its last evaluation.",
    "training": f"A seed's final score is the mean of its last {WINDOW} or fewer training games, "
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
    runs = [run for group in groups for run in group.scored]
    scored_by = "evaluation" if all(run.evaluation for run in runs) else "training"
    rows, cautions = [], []
    for group, label in zip(groups, label_groups(groups), strict=True):
        mark = usual_mark(group.first.settings.get("game")) if score is None else score
        rows.append(
            {
                "name": label,
                "differs_in": differing(group, groups),
                "seeds": len(group.scored) + len(group.failed),
                **_score_columns(group, scored_by),
                **_speed_columns(group, mark),
                "rules": _rules(group.first, scored_by),
                "failures": [f"{run.path.name}: {run.failure}" for run in group.failed],
            }
        )
        cautions += [f"{label}: {note}" for note in group.notes + _cautions(group, scored_by)]

    notes = [_SOURCES[scored_by]]
    if len({row["rules"] for row in rows}) == 1:
        notes.append(f"Rules: {rows[0]['rules']}.")
    else:
        notes += [f"Rules for {row['name']}: {row['rules']}." for row in rows]
    if any(row["mark"] is not None for row in rows):
        notes.append(f"Whether a seed reached the mark goes by its last {WINDOW} training games.")
    notes += cautions
    if any(row["mark"] is None for row in rows):
        notes.append("A game with no usual mark has no steps to it. Set one with --score.")
    return Comparison(rows, notes)


def _rules(run: LoggedRun, scored_by: str) -> str:
    settings, game = run.settings, str(run.settings.get("game"))
    if not run.has_settings:
        return f"{game}, under rules that its log does not record"
    rules = [game, "sampled actions"]
    if "sticky" in kind_of(game).options:
        mixed = settings.get("mix_sticky") and scored_by == "training"
        where = " in every second worker" if mixed else ""
        rules.append(f"sticky actions {settings.get('sticky', 0)}{where}")
    limits = [settings.get("max_game_steps"), _time_limit(game, settings.get("env_kwargs"))]
    if limits := [limit for limit in limits if isinstance(limit, int) and limit > 0]:
        is_users = ":" in game or game.startswith("<")  # Its own limit is in code that is not run.
        rules.append(f"cut off at {min(limits):,} steps" + (" at the latest" if is_users else ""))
    if isinstance(idle_steps := settings.get("idle_steps"), int) and idle_steps:
        rules.append(f"or after {idle_steps:,} with no reward and no lost life")
    return ", ".join(rules)


def _time_limit(game: str, env_kwargs: Any) -> Any:
    """The environment's own, as `gymnasium.make` would set it."""
    if isinstance(env_kwargs, dict) and "max_episode_steps" in env_kwargs:
        return env_kwargs["max_episode_steps"]
    spec = gymnasium.registry.get(game)
    return spec.max_episode_steps if spec else None


def _score_columns(group: Group, scored_by: str) -> dict[str, Any]:
    fair = [run for run in group.scored if not math.isnan(run.curve.scores[-1])]
    scores = training_scores = [float(run.curve.scores[-1]) for run in fair]
    games = [min(run.games, WINDOW) for run in fair]
    if scored_by == "evaluation":
        evaluations = [run.evaluation for run in group.scored if run.evaluation]
        scores = [evaluation["mean"] for evaluation in evaluations]
        games = [int(evaluation["episodes"]) for evaluation in evaluations]
    count = len(scores)
    return {
        "scored_by": scored_by,
        "final_scores": scores,
        "games": games,
        "final_score": statistics.fmean(scores) if scores else None,
        "interval": confidence_interval(scores) if count >= SEEDS_FOR_INTERVAL else None,
        "interquartile_mean": float(_middle_mean(scores)) if count >= SEEDS_FOR_IQM else None,
        "bootstrap_interval": _bootstrap_interval(scores) if count >= SEEDS_FOR_BOOTSTRAP else None,
        "training_scores": training_scores,
    }


def _middle_mean(scores: Any, axis: int = 0) -> Any:
    """The mean of the middle half, which one poor seed hardly moves (Agarwal et al., 2021)."""
    return scipy.stats.trim_mean(scores, 0.25, axis)


def _bootstrap_interval(scores: list[float]) -> tuple[float, float]:
    """Seeded and sorted, so that the same scores always give the same 95% interval."""
    result = scipy.stats.bootstrap([sorted(scores)], _middle_mean, method="percentile", rng=0)
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def _speed_columns(group: Group, mark: float | None) -> dict[str, Any]:
    curves = [run.curve for run in group.scored]
    ends = [int(curve.steps[-1]) for curve in curves]
    seconds = 60 * sum(float(curve.minutes[-1]) for curve in curves)
    reached = [] if mark is None else [_first_reaching(curve, mark) for curve in curves]
    reached += [(math.inf, math.inf)] * len(group.failed)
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
    notes, ends = [], [run.steps for run in group.scored]
    if len(group.runs) < SEEDS_FOR_INTERVAL:
        notes.append("too few seeds for an interval. Train with --seeds 0,1,2.")
    if ends and min(ends) < 0.9 * max(ends):
        notes.append(f"its {len(ends)} seeds have not all come equally far.")
    for run, end in zip(group.scored, ends, strict=True):
        if math.isnan(run.curve.scores[-1]):
            notes.append(f"{run.path.name} has ended too few games for a fair training score.")
        if scored_by == "evaluation" and run.evaluation and run.evaluation["step"] < 0.9 * end:
            notes.append(f"{run.path.name} has trained on since its last evaluation.")
    return notes
