"""Runs one worker, and measures it from outside, so that `a3c/` need not."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import scipy

from breakout.a3c.learner import Tensors, Terms
from breakout.a3c.rollout import Rollout
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Worker
from breakout.reports.events import average_metrics
from breakout.speed.turns import Turns
from breakout.threads import sign_of_life
from breakout.training.counters import Budget, RolloutReport
from breakout.variants.a2c import SynchronousModel


class WorkerRun:
    """The `Run` that a worker sees. `send` takes its reports to the counters."""

    def __init__(
        self,
        worker: Worker,
        budget: Budget,
        send: Callable[[RolloutReport], None],
        chapter_logs: bool,
        turns: Turns | None = None,
    ) -> None:
        self._worker, self._budget, self._send, self._turns = worker, budget, send, turns
        self._chapter_logs, self._confidence = chapter_logs, 0.0
        self._gradients, self._updates_at_start = worker.learner.gradients, 0
        worker.learner = worker.learner._replace(gradients=self._gradients_with_staleness)

    def work(self) -> None:
        try:
            self._worker.work(self)
        finally:
            if self._turns:
                self._turns.leave()
            if isinstance(self._worker.shared, SynchronousModel):
                self._worker.shared.leave()

    def keep_going(self) -> bool:
        if self._turns:
            sign_of_life(waiting=True)
            self._turns.wait()
        sign_of_life()
        self._updates_at_start = self._worker.shared.updates
        self._rate = self._budget.learning_rate()  # Above 0, if the run then goes on.
        return self._budget.keep_going()

    def learning_rate(self) -> float:
        return self._rate

    def report(self, rollout: Rollout, terms: list[Terms]) -> None:
        results, self._worker.games.results = self._worker.games.results, []
        if self._chapter_logs:  # It plays one game, and no rollout goes past that game's end.
            self._confidence += scipy.special.softmax(rollout.policies[0], -1).max(-1).sum()  # type: ignore[index]
        games = [(result, self._confidence / result.steps) for result in results]
        self._confidence *= not results
        lag = {"policy_lag": self._worker.shared.updates - self._updates_at_start}
        self._send(RolloutReport(rollout.rewards.size, games, average_metrics([*terms, lag])))

    def _gradients_with_staleness(self, weights: Tensors, batch: Any) -> tuple[Any, Terms]:
        before = self._worker.shared.updates
        gradients, terms = self._gradients(weights, batch)
        return gradients, terms | {"gradient_staleness": self._worker.shared.updates - before}


class _TimedLock:
    def __init__(self, lock: AbstractContextManager[Any]) -> None:
        self._lock, self.waited, self.held = lock, 0.0, 0.0

    def __enter__(self) -> None:
        asked = time.perf_counter()
        self._lock.__enter__()
        self._granted = time.perf_counter()
        self.waited += self._granted - asked

    def __exit__(self, *error: Any) -> None:
        self.held += time.perf_counter() - self._granted
        self._lock.__exit__(*error)


class LockTimes:
    def __init__(self, shared: SharedModel, workers: int) -> None:
        shared.reading = self._reading = _TimedLock(shared.reading)
        shared.writing = self._writing = _TimedLock(shared.writing)
        self._workers, self._since = workers, time.perf_counter()

    def take_shares(self) -> dict[str, float]:
        """The shares of a worker's time spent waiting and writing, since the last call."""
        reading, writing, now = self._reading, self._writing, time.perf_counter()
        total = max(now - self._since, 1e-3) * self._workers
        waited, held = reading.waited + writing.waited, writing.held
        self._since, reading.waited, writing.waited, writing.held = now, 0.0, 0.0, 0.0
        return {"lock_wait": waited / total, "lock_exclusive": held / total}
