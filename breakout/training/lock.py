"""The model lock: many readers or one writer, taking turns, with a record of time spent."""

import contextlib
import threading
import time
from collections.abc import Iterator


class ModelLock:
    def __init__(self) -> None:
        # Everyone enters through the turnstile. A writer stays in it, so that new readers queue
        # behind and cannot starve it.
        self._turnstile = threading.Lock()
        self._reader_left = threading.Condition()
        self._readers = 0
        self.seconds_waited = 0.0  # Summed over all threads.
        self.seconds_exclusive = 0.0

    @contextlib.contextmanager
    def reading(self, timeout: float = -1) -> Iterator[None]:
        asked = time.perf_counter()
        if not self._turnstile.acquire(timeout=timeout):
            raise TimeoutError("the model lock was not released")
        with self._reader_left:
            self._readers += 1
        self.seconds_waited += time.perf_counter() - asked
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
            self.seconds_waited += granted - asked
            yield
            self.seconds_exclusive += time.perf_counter() - granted
