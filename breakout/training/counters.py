"""A run's counters, its budget and its learning-rate schedule."""

import collections
import math
import queue
import statistics
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from breakout.games.batch import GameResult
from breakout.reports.events import WINDOW, Episode, Progress, average_metrics
from breakout.settings import Settings
from breakout.storage.checkpoint import RunState

MOMENTS = ("_returns", "_returns_squared", "_advantages", "_advantages_squared")


class RolloutReport(NamedTuple):
    """What a worker tells the trainer after each rollout."""

    steps: int
    games: list[tuple[GameResult, float]]  # Each with its mean largest action probability.
    metrics: dict[str, float]


class Budget(Protocol):
    def keep_going(self) -> bool: ...
    def learning_rate(self) -> float: ...


def fraction_done(settings: Settings, steps: int, seconds: float) -> float:
    """The schedule's position, from 0 to 1. With two budgets, the one that ends first leads."""
    by_steps = steps / settings.steps if settings.steps else 0.0
    by_time = seconds / (60 * settings.minutes) if settings.minutes else 0.0
    return min(1.0, max(by_steps, by_time))


def scheduled_rate(settings: Settings, fraction: float) -> float:
    fallen = {"sqrt": math.sqrt(fraction), "linear": fraction, "constant": 0}[settings.schedule]
    return settings.initial_rate * (1 - fallen)


def explained_variance(rollouts: Iterable[dict[str, float]]) -> dict[str, float]:
    """Over many rollouts' moments, since the returns of one game's few steps hardly vary."""
    mean = average_metrics(rollouts)
    returns, advantages = (
        mean[f"{name}_squared"] - mean[name] ** 2 for name in ("_returns", "_advantages")
    )
    return {"explained_variance": float(1 - advantages / returns)} if returns > 1e-8 else {}


class Counters:
    """Workers add their rollouts from any thread; the supervisor folds them into `state`."""

    def __init__(self, settings: Settings, state: RunState) -> None:
        self.state = state
        self._settings = settings
        self._steps = self._steps_at_launch = state.steps
        self._seconds = self._seconds_at_launch = state.seconds
        self._counted_to = 0.0
        self._lock = threading.Lock()
        self._reports: queue.SimpleQueue[tuple[int, float, RolloutReport]] = queue.SimpleQueue()
        self._metrics: list[dict[str, float]] = []
        self._moments: collections.deque[dict[str, float]] = collections.deque(maxlen=100)

    def fraction_done(self) -> float:
        """As of the last rollout, so that a run which stops is also recorded as finished."""
        return fraction_done(self._settings, self._steps, self._seconds)

    def keep_going(self) -> bool:
        self._counted_to = self._counted_to or time.monotonic()  # Start-up is not counted.
        return self.fraction_done() < 1

    def learning_rate(self) -> float:
        return scheduled_rate(self._settings, self.fraction_done())

    def add(self, report: RolloutReport) -> None:
        with self._lock:
            self._steps += report.steps
            # A longer gap is a suspended process, which must not use up a time budget.
            now = time.monotonic()
            self._seconds += min(now - self._counted_to, self._settings.stall_seconds)
            self._counted_to = now
            self._reports.put((self._steps, self._seconds, report))

    def collect(self) -> list[Episode]:
        """Bring `state` up to date, and return the games that ended since the last call."""
        state, episodes = self.state, []
        for _ in range(self._reports.qsize()):
            state.steps, state.seconds, report = self._reports.get()
            self._moments.append({name: report.metrics.pop(name) for name in MOMENTS})
            self._metrics.append(report.metrics)
            for (_, score, length, truncated), confidence in report.games:
                state.episodes += 1
                state.recent_scores = [*state.recent_scores, score][-WINDOW:]
                state.recent_lengths = [*state.recent_lengths, length][-WINDOW:]
                when = state.steps, state.seconds
                episodes.append(
                    Episode(state.episodes, score, length, truncated, confidence, *when)
                )
        return episodes

    def progress(self, lock_shares: dict[str, float]) -> Progress:
        metrics, self._metrics = average_metrics(self._metrics), []
        state = self.state
        seconds = state.seconds - self._seconds_at_launch
        fraction = fraction_done(self._settings, state.steps, state.seconds)
        speed = (state.steps - self._steps_at_launch) / seconds if seconds > 0 else 0.0
        estimates = []
        if self._settings.minutes:
            estimates.append(60 * self._settings.minutes - state.seconds)
        if self._settings.steps and speed:
            estimates.append((self._settings.steps - state.steps) / speed)
        return Progress(
            steps=state.steps,
            seconds=state.seconds,
            episodes=state.episodes,
            mean_score_100=statistics.fmean(state.recent_scores) if state.episodes else None,
            mean_length_100=statistics.fmean(state.recent_lengths) if state.episodes else None,
            steps_per_second=speed,
            fraction_done=fraction,
            seconds_left=max(0.0, min(estimates)) if estimates else None,
            learning_rate=scheduled_rate(self._settings, fraction),
            figures=metrics and metrics | lock_shares | explained_variance(self._moments),
        )
