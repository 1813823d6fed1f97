"""What is measured for the logs. It wraps the parts of `a3c/`, so that they need not measure."""

import math
import time
from collections.abc import Callable
from typing import Any

import scipy

from breakout.a3c.learner import Learner, Tensors, Terms
from breakout.a3c.loss import Loss, Result
from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Batch, Rollout
from breakout.a3c.shared_model import Lock, SharedModel
from breakout.errors import DivergedError
from breakout.games.batch import Episodes
from breakout.reports.events import average_metrics
from breakout.runtime import tf
from breakout.threads import sign_of_life
from breakout.training.progress import Budget, RolloutReport


class MeasuredRun:
    """The `Run` that one worker sees. `send` takes its reports to the counters."""

    def __init__(
        self,
        games: Episodes,
        shared: SharedModel,
        budget: Budget,
        send: Callable[[RolloutReport], None],
        chapter_logs: bool,
    ) -> None:
        self._games, self._shared, self._budget, self._send = games, shared, budget, send
        self._chapter_logs, self._confidence = chapter_logs, 0.0

    def keep_going(self) -> bool:
        sign_of_life()
        self._updates_at_start = self._shared.updates
        self._rate = self._budget.learning_rate()  # Above 0, if the run then goes on.
        return self._budget.keep_going()

    def learning_rate(self) -> float:
        return self._rate

    def report(self, rollout: Rollout, terms: list[Terms]) -> None:
        results = self._games.take_results()
        if self._chapter_logs:  # It plays one game, and no rollout goes past that game's end.
            self._confidence += scipy.special.softmax(rollout.policies[0], -1).max(-1).sum()  # type: ignore[index]
        games = [(result, self._confidence / result.steps) for result in results]
        self._confidence *= not results
        lag = {"policy_lag": self._shared.updates - self._updates_at_start}
        self._send(RolloutReport(rollout.rewards.size, games, average_metrics([*terms, lag])))


def with_terms(loss: Loss) -> Loss:
    """The same loss, which also logs the entropy and what the explained variance needs."""

    def logged(outputs: Outputs, batch: Batch) -> Result:
        total, terms = loss(outputs, batch)
        for name in ("returns", "advantages"):
            targets = tf.cast(getattr(batch, name), tf.float64)
            terms[f"_{name}"] = tf.reduce_mean(targets)
            terms[f"_{name}_squared"] = tf.reduce_mean(targets**2)
        return total, {"entropy": tf.reduce_mean(outputs.policy.entropy())} | terms

    return logged


def finite(gradients: Callable[..., Any]) -> Callable[[Tensors, Batch], tuple[Tensors, Terms]]:
    def checked(weights: Tensors, batch: Batch) -> tuple[Tensors, Terms]:
        found, terms = gradients(weights, batch)
        terms = {name: float(term) for name, term in terms.items()}
        if not all(map(math.isfinite, terms.values())):
            raise DivergedError("The loss or its gradient")
        return found, terms

    return checked


def with_staleness(learner: Learner, shared: SharedModel) -> Learner:
    def gradients(weights: Tensors, batch: Any) -> tuple[Any, Terms]:
        before = shared.updates
        found, terms = learner.gradients(weights, batch)
        return found, terms | {"gradient_staleness": shared.updates - before}

    return learner._replace(gradients=gradients)


class _TimedLock:
    def __init__(self, lock: Lock) -> None:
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
    """Its `reading` and `writing` are the given locks, timed."""

    def __init__(self, reading: Lock, writing: Lock) -> None:
        self.reading, self.writing = _TimedLock(reading), _TimedLock(writing)
        self._since = time.perf_counter()

    def take_shares(self, workers: int) -> dict[str, float]:
        """The shares of a worker's time spent waiting and writing, since the last call."""
        reading, writing, now = self.reading, self.writing, time.perf_counter()
        total = max(now - self._since, 1e-3) * workers
        waited, held = reading.waited + writing.waited, writing.held
        self._since, reading.waited, writing.waited, writing.held = now, 0.0, 0.0, 0.0
        return {"lock_wait": waited / total, "lock_exclusive": held / total}
