"""Lets as many workers run as there are CPUs, a rollout each, in the order that they ask.

A worker with one game hands over the GIL several times a step. With more such threads than CPUs,
the switching costs as much as the work.
"""

import threading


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
