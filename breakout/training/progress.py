"""Where a run stands: its steps, time and recent scores, its budget and its learning rate."""

import collections
import math
import queue
import statistics
import threading
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from breakout.games.batch import GameResult
from breakout.reports.events import WINDOW, Episode, Progress, average_metrics
from breakout.settings import Settings
from breakout.storage.checkpoint import RunState

POINTS_PER_RUN, SECONDS_BETWEEN_POINTS = 250, 5.0  # Whichever gives more.
MAX_GAMES_PER_SLOT = 50  # Then the rounds end, since a slot's worker may have been lost.
Metrics = dict[str, float]
MOMENTS = ("_returns", "_returns_squared", "_advantages", "_advantages_squared")


class RolloutReport(NamedTuple):
    """What a worker tells the supervisor after each rollout."""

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
        self.state, self._settings = state, settings
        self.steps = self._steps_at_launch = state.steps
        self._seconds = self._seconds_at_launch = self._clock = state.seconds
        self.a_game_has_ended = state.episodes > 0
        self._ticked: tuple[float, float] | None = None
        self._lock = threading.Lock()
        self._reports = queue.SimpleQueue[tuple[int, float, int, RolloutReport]]()
        self._scores = RecentScores(state, settings.envs_per_thread)
        self._since_progress, self._since_point = list[Metrics](), list[Metrics]()
        self._last_point = -math.inf, -math.inf  # Its fraction of the budget, and its seconds.
        self._moments: collections.deque[Metrics] = collections.deque(maxlen=100)

    def fraction_done(self) -> float:
        """As of the last rollout, so that a run which stops is also recorded as finished."""
        return fraction_done(self._settings, self.steps, self._seconds)

    def keep_going(self) -> bool:
        self._ticked = self._ticked or _now()  # Start-up is not counted.
        return self.fraction_done() < 1

    def learning_rate(self) -> float:
        return scheduled_rate(self._settings, self.fraction_done())

    def add(self, worker: int, report: RolloutReport) -> None:
        with self._lock:
            self._tick()
            self.steps, self._seconds = self.steps + report.steps, self._clock
            self.a_game_has_ended |= bool(report.games)
            self._reports.put((self.steps, self._seconds, worker, report))

    def collect(self, lock_shares: Metrics) -> Iterator[Episode | Progress]:
        """Bring `state` up to date. Yields each game that has ended, and each point for a curve."""
        with self._lock:
            self._tick()
        state = self.state
        for _ in range(self._reports.qsize()):
            state.steps, state.seconds, worker, report = self._reports.get()
            self._moments.append({name: report.metrics.pop(name) for name in MOMENTS})
            self._since_progress.append(report.metrics)
            self._since_point.append(report.metrics)
            self._scores.expect(worker)
            for game, confidence in report.games:
                state.episodes += 1
                self._scores.add(worker, game)
                then = state.steps, state.seconds, self._scores.mean_score
                yield Episode(
                    state.episodes, game.score, game.steps, game.truncated, confidence, *then
                )
            fraction = fraction_done(self._settings, state.steps, state.seconds)
            if (
                fraction >= self._last_point[0] + 1 / POINTS_PER_RUN
                or state.seconds >= self._last_point[1] + SECONDS_BETWEEN_POINTS
            ):
                yield self._progress(self._since_point, lock_shares)
                self._last_point, self._since_point = (fraction, state.seconds), []

    def progress(self, lock_shares: Metrics) -> Progress:
        metrics, self._since_progress = self._since_progress, []
        return self._progress(metrics, lock_shares)

    def _tick(self) -> None:
        """Ticks come often. So a long gap, in which no work was done, is a suspended process."""
        if self._ticked:
            (before, worked_before), self._ticked = self._ticked, _now()
            now, worked = self._ticked
            self._clock += min(now - before, max(worked - worked_before, 1.0))

    def _progress(self, metrics: list[Metrics], lock_shares: Metrics) -> Progress:
        state, figures = self.state, average_metrics(metrics)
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
            episodes=state.episodes if state.recent_scores else 0,
            mean_score_100=self._scores.mean_score,
            mean_length_100=self._scores.mean_length,
            steps_per_second=speed,
            fraction_done=fraction,
            seconds_left=max(0.0, min(estimates)) if estimates else None,
            learning_rate=scheduled_rate(self._settings, fraction),
            figures=figures and figures | lock_shares | explained_variance(self._moments),
        )


class RecentScores:
    """The mean score of the last 100 games, kept fair after a start.

    All games begin together then, and the first to end are the shortest. So for a while games
    count in rounds: every slot's first game, once all those have ended, then the second, and so on.
    """

    def __init__(self, state: RunState, games_per_worker: int) -> None:
        self._state, self._games_per_worker = state, games_per_worker
        self._waiting: dict[int, list[collections.deque[GameResult]]] = {}  # By worker and slot.
        self._latest: collections.deque[GameResult] = collections.deque(maxlen=WINDOW)
        self._games, self._first_round_at = 0, 0

    @property
    def mean_score(self) -> float | None:
        return statistics.fmean(self._state.recent_scores) if self._state.recent_scores else None

    @property
    def mean_length(self) -> float | None:
        return statistics.fmean(self._state.recent_lengths) if self._state.recent_lengths else None

    def expect(self, worker: int) -> None:
        if worker not in self._waiting:
            self._waiting[worker] = [collections.deque() for _ in range(self._games_per_worker)]

    def add(self, worker: int, game: GameResult) -> None:
        self._games += 1
        self._latest.append(game)
        slots = len(self._waiting) * self._games_per_worker
        # The last 100 games are a fair sample once they all ended after the first round did.
        mixed = self._first_round_at and self._games >= self._first_round_at + WINDOW
        if mixed or self._games > WINDOW + MAX_GAMES_PER_SLOT * slots:
            self._state.recent_scores, self._state.recent_lengths = [], []
            self._count(list(self._latest))
            return
        self._waiting[worker][game.slot].append(game)
        groups = list(self._waiting.values())
        if not self._first_round_at and all(map(all, groups)):
            self._first_round_at = self._games
        if self._games_per_worker == 1:  # Such workers keep pace, and so make one group.
            groups = [[slot for (slot,) in groups]]
        for group in groups:
            while self._first_round_at and all(group):
                self._count([slot.popleft() for slot in group])

    def _count(self, games: list[GameResult]) -> None:
        state = self._state
        state.recent_scores = [*state.recent_scores, *(game.score for game in games)][-WINDOW:]
        state.recent_lengths = [*state.recent_lengths, *(game.steps for game in games)][-WINDOW:]


def _now() -> tuple[float, float]:
    return time.monotonic(), time.process_time()
