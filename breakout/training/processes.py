"""Trains the runs of a sweep side by side, each in a process of its own.

A child sends its parent a line of JSON for each event. It saves and stops when its input closes,
which also happens when the parent is killed, on every system.
"""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from breakout.errors import InputError, RunError
from breakout.machine import child_python_path
from breakout.reports.events import Listener, Progress
from breakout.storage.run_folder import RunFolder
from breakout.threads import handling_signals, in_background
from breakout.training.launch import TrainingResult, resume_run
from breakout.training.plan import Options
from breakout.training.user_code import UserCode

Outcome = TrainingResult | Exception


class Processes:
    def __init__(self, on_end: Callable[[Path, Outcome], None]) -> None:
        self._on_end = on_end
        self._running: dict[Future[Outcome], tuple[Path, subprocess.Popen[bytes]]] = {}

    def start(self, name: Path, folder: Path, code: UserCode, listener: Listener) -> None:
        process = subprocess.Popen(
            # -P, or a breakout.py of the user's in the current folder would be run instead.
            [sys.executable, "-P", "-m", __name__, folder, json.dumps(code.given)],
            env=os.environ | {"PYTHONPATH": child_python_path()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._running[in_background("relay", lambda: _relay(process, listener))] = name, process

    def wait(self, until_fewer_than: int) -> None:
        while len(self._running) >= until_fewer_than:
            for ended in wait(self._running, 0.1, "FIRST_COMPLETED").done:
                self._on_end(self._running.pop(ended)[0], ended.result())

    def close(self) -> None:
        for _, process in self._running.values():
            assert process.stdin
            process.stdin.close()
        wait(self._running)


def _relay(process: subprocess.Popen[bytes], listener: Listener) -> Outcome:
    assert process.stdout
    outcome: Outcome = RunError("Its process was ended.")
    with process:
        for line in process.stdout:
            match json.loads(line):
                case ["progress", fields]:
                    listener.on_progress(Progress(**fields))
                case ["waiting", ended, total]:
                    listener.on_waiting((ended, total))
                case ["warning", text]:
                    listener.on_warning(text)
                case ["error", is_input, text]:
                    outcome = (InputError if is_input else RunError)(text)
                case ["result", path, fields]:
                    listener.on_end(progress := Progress(**fields))
                    folder = RunFolder(Path(path))
                    outcome = TrainingResult(folder.path, folder.model, folder.best, progress)
    return outcome


class _Parent(Listener):
    """The child's side."""

    def __init__(self) -> None:
        self._pipe = os.dup(1)
        os.dup2(2, 1)  # What the user's code prints must not get among the events.

    def send(self, *event: Any) -> None:
        with contextlib.suppress(OSError):  # The parent is gone, and the run is about to stop.
            os.write(self._pipe, f"{json.dumps(event)}\n".encode())

    def on_progress(self, progress: Progress) -> None:
        self.send("progress", dataclasses.asdict(progress))

    def on_waiting(self, games: tuple[int, int]) -> None:
        self.send("waiting", *games)

    def on_warning(self, text: str) -> None:
        self.send("warning", text)


def _train_as_child(folder: str, code: str) -> None:
    def stop_with_the_parent() -> None:
        os.read(lifeline, 1)
        signal.raise_signal(signal.SIGTERM)

    # On Windows, a thread that waits on the standard input itself would block imports.
    parent, lifeline = _Parent(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with contextlib.suppress(KeyboardInterrupt), handling_signals():
        in_background("lifeline", stop_with_the_parent)
        try:
            result = resume_run(folder, {}, Options(UserCode(**json.loads(code))), parent)
            parent.send("result", str(result.run_dir), dataclasses.asdict(result.progress))
        except (InputError, RunError, OSError) as error:
            parent.send("error", isinstance(error, InputError), str(error))
    sys.stdout.flush()
    os._exit(0)  # A normal exit could hang on a thread that is still inside TensorFlow.


if __name__ == "__main__":
    _train_as_child(*sys.argv[1:])
