"""Background threads and signals."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

from breakout.errors import Interrupted

T = TypeVar("T")


def in_background(name: str, function: Callable[[], T]) -> Future[T]:
    """Run a function in a daemon thread, which, unlike a pool's, cannot hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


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


def interruptibly(function: Callable[[], T]) -> T:
    """Call a function that Ctrl-C would leave in a mess, such as TensorFlow's import."""
    return result_of(in_background("loading", function))


def result_of(future: Future[T]) -> T:
    """Wait in short spells, since on Windows a signal does not end a long one."""
    while wait([future], 0.1).not_done:
        pass
    return future.result()
