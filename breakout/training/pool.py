"""The worker threads, and the watch kept over them."""

import collections
import concurrent.futures
import functools
import math
import sys
import threading
import time
import traceback
from collections.abc import Callable

import numpy as np

from breakout.a3c.rollout import Rollout
from breakout.errors import DivergedError, RunError, describe, place
from breakout.games.spec import Array
from breakout.reports.events import average_metrics
from breakout.settings import Settings
from breakout.threads import in_background
from breakout.training.counters import Counters, RolloutReport


def summarise(
    rollout: Rollout, metrics: list[dict[str, float]], confidence: Array
) -> RolloutReport:
    """`confidence` sums the largest action probability over each game so far, and is updated."""
    games = []
    for transition in rollout.transitions:
        confidence += np.exp(transition.decision.log_policy.max(axis=1))
        for result in transition.step.results:
            games.append((result, float(confidence[result.slot]) / result.steps))
            confidence[result.slot] = 0
    return RolloutReport(rollout.cutoff_values.size, games, average_metrics(metrics))


class Turns:
    """Lets as many workers run as there are CPUs, a rollout each, in the order that they ask.

    A one-game worker hands over the GIL several times a step. With more such threads than CPUs,
    the switching costs as much as the work.
    """

    def __init__(self, at_once: int) -> None:
        self._lock = threading.Lock()
        self._free = at_once
        self._queue: collections.deque[threading.Event] = collections.deque()

    def take(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._queue.append(turn := threading.Event())
        turn.wait()

    def give_back(self) -> None:
        with self._lock:
            if self._queue:
                self._queue.popleft().set()
            else:
                self._free += 1


class RunHandle:
    """One worker's view of the run. Each time that it asks whether to stop is a sign of life."""

    def __init__(self, counters: Counters, games: int, turns: Turns | None) -> None:
        self._counters, self._confidence = counters, np.zeros(games)
        self._turns, self._has_turn = turns, False
        self.learning_rate = counters.learning_rate
        self.rollouts = 0
        self.silent_seconds = 0.0

    def keep_going(self) -> bool:
        if self._turns:
            self.end_turn()
            self.silent_seconds = -math.inf  # Waiting for a turn is no stall.
            self._turns.take()
            self._has_turn, self.silent_seconds = True, 0.0
        return self._counters.keep_going()

    def end_turn(self, _: object = None) -> None:
        if self._turns and self._has_turn:
            self._has_turn = False
            self._turns.give_back()

    def aborted(self) -> bool:
        self.silent_seconds = 0.0
        return self._counters.abort.is_set()

    def is_over(self) -> bool:
        return self.aborted() or self._counters.fraction_done() == 1

    def report(self, rollout: Rollout, metrics: list[dict[str, float]]) -> None:
        self.count(summarise(rollout, metrics, self._confidence))

    def count(self, report: RolloutReport) -> None:
        self.rollouts += 1
        self._counters.add(report)


Job = Callable[[RunHandle], None]


class Pool:
    def __init__(
        self, jobs: dict[str, Job], counters: Counters, settings: Settings, turns: Turns | None
    ) -> None:
        self._stall_seconds = settings.stall_seconds
        self._handles = {
            name: RunHandle(counters, settings.envs_per_thread, turns) for name in jobs
        }
        self._futures = {
            name: in_background(name, functools.partial(job, self._handles[name]))
            for name, job in jobs.items()
        }
        for name, future in self._futures.items():
            future.add_done_callback(self._handles[name].end_turn)
        self._checked = time.monotonic()

    def wait(self, seconds: float) -> bool:
        """Wait a while, and say whether every worker has ended."""
        return not concurrent.futures.wait(self._futures.values(), seconds).not_done

    def failure(self) -> RunError | None:
        """What went wrong with a worker, if anything did."""
        # A long gap between checks means that the whole process slept, which is no stall.
        passed = min(time.monotonic() - self._checked, 0.5)
        self._checked = time.monotonic()
        # Longest silence first, since other workers may only be waiting for that one.
        for name in sorted(self._futures, key=lambda name: -self._handles[name].silent_seconds):
            if not (future := self._futures[name]).done():
                self._handles[name].silent_seconds += passed
                if self._handles[name].silent_seconds > self._stall_seconds:
                    return RunError(
                        f"{name} stalled: no step for {self._stall_seconds:g} s{_place_of(name)}. "
                        "If this machine is just that slow, raise stall_seconds."
                    )
            elif isinstance(error := future.exception(), DivergedError):
                return error
            elif error:
                failure = RunError(f"{name} failed: {describe(error)}")
                failure.__cause__ = error
                return failure
        return None


def _place_of(thread_name: str) -> str:
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if thread.name == thread_name and thread.ident in frames:
            return place(traceback.extract_stack(frames[thread.ident]))
    return ""
