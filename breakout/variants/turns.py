"""Replaces the workers' running all at once: one per CPU runs, a rollout each, in turn.

A worker with one game hands over the GIL several times a step. With more such threads than CPUs,
the switching costs as much as the work. Fewer at once also make gradients less stale.
"""

import threading

from breakout.a3c.learner import Terms
from breakout.a3c.rollout import Rollout
from breakout.a3c.worker import Run
from breakout.threads import sign_of_life


class Turns:
    def __init__(self, at_once: int) -> None:
        self._at_once, self._lock = at_once, threading.Lock()
        # The first `at_once` threads in the line are running.
        self._line: dict[int, threading.Event] = {}

    def wait(self) -> None:
        """End this thread's turn, if it has one, and wait for its next."""
        self.leave()
        with self._lock:
            turn = self._line[threading.get_ident()] = threading.Event()
            self._admit()
        turn.wait()

    def leave(self) -> None:
        with self._lock:
            self._line.pop(threading.get_ident(), None)
            self._admit()

    def _admit(self) -> None:
        for turn in list(self._line.values())[: self._at_once]:
            turn.set()


class RunInTurns:
    def __init__(self, run: Run, turns: Turns) -> None:
        self._run, self._turns = run, turns

    def keep_going(self) -> bool:
        sign_of_life(waiting=True)
        self._turns.wait()
        return self._run.keep_going()

    def learning_rate(self) -> float:
        return self._run.learning_rate()

    def report(self, rollout: Rollout, terms: list[Terms]) -> None:
        self._run.report(rollout, terms)
