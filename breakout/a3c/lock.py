"""The model lock: many readers or one writer, taking turns, with a record of time spent."""

import contextlib
import threading
import time
from collections.abc import Iterator

from breakout.errors import RunError


class ModelLock:
    def __init__(self) -> None:
        # Everyone enters through the turnstile. A writer stays in it, so that new readers queue
        # behind and cannot starve it.
        self._turnstile = threading.Lock()
        self._reader_left = threading.Condition()
        self._readers = 0
        self._since, self._waited, self._held = time.perf_counter(), 0.0, 0.0

    def take_shares(self, workers: int) -> dict[str, float]:
        """The shares of a worker's time spent waiting and writing, since the last call."""
        total = max(time.perf_counter() - self._since, 1e-3) * workers
        shares = {"lock_wait": self._waited / total, "lock_exclusive": self._held / total}
        self._since, self._waited, self._held = time.perf_counter(), 0.0, 0.0
        return shares

    @contextlib.contextmanager
    def reading(self, timeout: float = -1) -> Iterator[None]:
        asked = time.perf_counter()
        if not self._turnstile.acquire(timeout=timeout):
            raise RunError("A stalled worker holds the model. Use resume to go on.")
        with self._reader_left:
            self._readers += 1
        self._waited += time.perf_counter() - asked
        self._turnstile.release()
        try:
            yield
        finally:
            with self._reader_left:
                self._readers -= 1
                self._reader_left.notify()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        asked = time.perf_counter()
        with self._turnstile:
            with self._reader_left:
                self._reader_left.wait_for(lambda: self._readers == 0)
            granted = time.perf_counter()
            self._waited += granted - asked
            yield
            self._held += time.perf_counter() - granted
