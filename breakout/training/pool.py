"""The worker threads, and the watch kept over them."""

import concurrent.futures
import functools
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from breakout.errors import DivergedError, RunError
from breakout.threads import in_background
from breakout.training.rollout_report import RolloutReport
from breakout.training.state import Tally


class Seat:
    """One worker's view of the run. Each time that it asks whether to stop is a sign of life."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.keep_going = tally.keep_going
        self.learning_rate = tally.learning_rate
        self.rollouts = 0
        self.silent_seconds = 0.0

    def aborted(self) -> bool:
        self.silent_seconds = 0.0
        return self._tally.abort.is_set()

    def run_is_over(self) -> bool:
        return self.aborted() or self._tally.fraction_done() == 1

    def report(self, report: RolloutReport) -> None:
        self.rollouts += 1
        self._tally.report(report)


Job = Callable[[Seat], None]


class Pool:
    def __init__(self, jobs: dict[str, Job], tally: Tally, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._seats = {name: Seat(tally) for name in jobs}
        self._futures = {
            name: in_background(name, functools.partial(job, self._seats[name]))
            for name, job in jobs.items()
        }
        self._checked = time.monotonic()

    def wait(self, seconds: float) -> bool:
        """Wait a while, and say whether every worker has ended."""
        return not concurrent.futures.wait(self._futures.values(), seconds).not_done

    def failure(self) -> RunError | None:
        """What went wrong with a worker, if anything did."""
        # A long gap between checks means that the whole process slept, which is no stall.
        passed = min(time.monotonic() - self._checked, 0.5)
        self._checked = time.monotonic()
        for name, future in self._futures.items():
            if not future.done():
                self._seats[name].silent_seconds += passed
                if self._seats[name].silent_seconds > self._stall_seconds:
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


def describe(error: BaseException) -> str:
    """An exception's type, message and place."""
    if isinstance(error, RunError):
        return str(error)
    return f"{type(error).__name__}: {error}{_place(traceback.extract_tb(error.__traceback__))}"


def _place_of(thread_name: str) -> str:
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if thread.name == thread_name and thread.ident in frames:
            return _place(traceback.extract_stack(frames[thread.ident]))
    return ""


def _place(stack: traceback.StackSummary) -> str:
    return f" (in {stack[-1].name}, {Path(stack[-1].filename).name}:{stack[-1].lineno})"
