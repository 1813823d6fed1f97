"""Background threads, the watch kept over them, and signals."""

import contextlib
import math
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from typing import Any, ParamSpec, TypeVar

from breakout.errors import InputError, Interrupted, RunError, describe, place

T = TypeVar("T")
P = ParamSpec("P")
STALL_SECONDS = 120.0


class _Thread(threading.Thread):
    """A daemon thread, which, unlike a pool's, cannot hold up the exit."""

    def __init__(self, name: str, function: Callable[[], Any]) -> None:
        super().__init__(name=name, daemon=True)
        self._function, self.future = function, Future[Any]()
        self.silent_seconds, self.stopped = 0.0, False
        self.start()

    def run(self) -> None:
        try:
            self.future.set_result(self._function())
        except BaseException as error:
            self.future.set_exception(error)
        del self._function  # It may lead back here, and such a circle would keep its games open.


def in_background(name: str, function: Callable[[], T]) -> Future[T]:
    return _Thread(name, function).future


def sign_of_life(waiting: bool = False) -> None:
    """Say that this thread has not stalled, and end it if its team was stopped.

    After `waiting`, it may stay silent for any time, as it does in a queue.
    """
    if isinstance(thread := threading.current_thread(), _Thread):
        thread.silent_seconds = -math.inf if waiting else 0.0
        if thread.stopped:
            raise CancelledError


class Team:
    """Threads that are watched, and stopped together. Each must give signs of life."""

    def __init__(self, stall_seconds: float = STALL_SECONDS) -> None:
        self._stall_seconds, self._checked = stall_seconds, time.monotonic()
        self._threads: list[_Thread] = []

    def start(self, name: str, function: Callable[[], T]) -> Future[T]:
        self._threads.append(thread := _Thread(name, function))
        return thread.future

    def run(self, name: str, function: Callable[[], T]) -> T:
        """Call a function that may hang."""
        try:
            return self.result(self.start(name, function))
        finally:
            self.stop()

    def stop(self) -> None:
        for thread in self._threads:
            thread.stopped = True

    def wait(self, seconds: float) -> bool:
        """Wait a while, and say whether every thread has ended."""
        return not wait([thread.future for thread in self._threads], seconds).not_done

    def result(self, future: Future[T]) -> T:
        """Wait for one, in short spells, since on Windows no signal ends a long one."""
        while True:
            done = wait([future], 0.1).done
            sign_of_life()
            self.check()
            if done:
                return future.result()

    def check(self) -> None:
        """Raise an error of one line if a thread has failed or stalled."""
        # A long gap between checks means that the whole process slept, which is no stall.
        passed = min(time.monotonic() - self._checked, 0.5)
        self._checked = time.monotonic()
        # Longest silence first, since the others may only be waiting for that one.
        for thread in sorted(self._threads, key=lambda thread: -thread.silent_seconds):
            if thread.future.done():
                error = thread.future.exception()
                if isinstance(error, InputError | RunError):
                    raise error
                if error:
                    raise RunError(f"{thread.name} failed: {describe(error)}") from error
                continue
            thread.silent_seconds += passed
            if thread.silent_seconds > self._stall_seconds:
                stack = traceback.extract_stack(sys._current_frames().get(thread.ident or 0))
                raise RunError(
                    f"{thread.name} stalled: no step for {self._stall_seconds:g} s{place(stack)}. "
                    "If the game or this machine is just that slow, raise --stall-seconds."
                )


def _interrupt(signal_number: int) -> None:
    raise Interrupted(signal_number)


@contextlib.contextmanager
def handling_signals(handler: Callable[[int], None] = _interrupt) -> Iterator[None]:
    """Send the signals to stop to `handler`. Off the main thread, they stay the caller's."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    # The terminal has closed. `nohup` makes a process ignore that, which it must go on doing.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda received, _: handler(received))
        for number in (numbers if on_main_thread else ())
    }
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


def interruptibly(function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Call a function that Ctrl-C would leave in a mess, such as TensorFlow's import."""
    future = in_background("loading", lambda: function(*arguments, **options))
    while wait([future], 0.1).not_done:
        pass
    return future.result()
