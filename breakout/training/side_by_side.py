"""Trains several runs at once, each as a `resume` command in a process of its own."""

import contextlib
import functools
import os
import subprocess
import sys
from concurrent.futures import Future, wait
from pathlib import Path

from breakout.errors import InputError, RunError
from breakout.machine import child_python_path, usable_cpus
from breakout.settings.functions import is_users
from breakout.storage.run_folder import new_run
from breakout.threads import in_background
from breakout.training.groups import Member
from breakout.training.runs import with_own_start

MAX_AT_ONCE = 8  # Each takes about a gigabyte.


def runs_at_once(run: Member) -> int:
    """How many such runs the CPUs can take without slowing any."""
    settings = run.settings()
    cpus = 1 if settings.game_spec.kind.holds_the_gil else settings.threads
    return 1 if run.request.ray else min(usable_cpus() // cpus, MAX_AT_ONCE)


def train_side_by_side(runs: list[Member], at_once: int) -> None:
    running: dict[Future[str], subprocess.Popen[str]] = {}
    try:
        while runs or running:
            while runs and len(running) < at_once:
                process = _start(run := runs.pop(0))
                relay = functools.partial(_relay, process, run.folder().path)
                running[in_background("output", relay)] = process
            for ended in wait(running, 0.1, "FIRST_COMPLETED").done:
                if status := running.pop(ended).returncode:
                    raise (InputError if status == 2 else RunError)(ended.result())
    finally:
        for process in running.values():
            process.terminate()  # It saves.
        wait(running)


def _start(run: Member) -> subprocess.Popen[str]:
    folder, settings = run.folder(), run.settings()
    if not folder.holds_a_run():
        with new_run(folder.path, settings) as new:
            new.write_config(with_own_start(settings, new.path))
    code = run.request.code._asdict()
    flags = [f"--{name}={value}" for name, value in code.items() if is_users(value)]
    return subprocess.Popen(
        # -P, or a breakout.py of the user's in the current folder would be run instead.
        [sys.executable, "-P", "-m", "breakout", "resume", *flags, "--", folder.path],
        env=os.environ | {"PYTHONPATH": child_python_path()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )


def _relay(process: subprocess.Popen[str], folder: Path) -> str:
    """Print each line under its run's name, but keep an error, and return that."""
    assert process.stdout
    error = "it was ended"
    with process:
        for line in process.stdout:
            if line.startswith("error: "):
                error = line.removeprefix("error: ").strip()
            elif not line.startswith(("Go on with", "Play it with", "The run had not saved")):
                with contextlib.suppress(OSError):
                    print(f"{folder.parent.name}/{folder.name}: {line}", end="", flush=True)
    return f"{folder}: {error}"
