"""A model lock whose readers overlap: many read at once, or one writes."""

import threading

from breakout import speed
from breakout.a3c.shared_model import Lock


def model_lock() -> tuple[Lock, Lock]:
    """What to hold for reading, and what for writing."""
    if not speed.ENABLED:
        return (lock := threading.Lock()), lock
    return (reading := Reading()), Writing(reading)


class Reading:
    def __init__(self) -> None:
        # Everyone enters through the turnstile. A writer stays in it, so that new readers queue
        # behind and cannot starve it.
        self.turnstile, self.reader_left, self.readers = threading.Lock(), threading.Condition(), 0

    def __enter__(self) -> None:
        with self.turnstile, self.reader_left:
            self.readers += 1

    def __exit__(self, *error: object) -> None:
        with self.reader_left:
            self.readers -= 1
            self.reader_left.notify()


class Writing:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def __enter__(self) -> None:
        self._reading.turnstile.acquire()
        with self._reading.reader_left:
            self._reading.reader_left.wait_for(lambda: self._reading.readers == 0)

    def __exit__(self, *error: object) -> None:
        self._reading.turnstile.release()
