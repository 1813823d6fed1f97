"""After training, prints the command to type next."""

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from breakout.errors import Interrupted


@contextlib.contextmanager
def saying_how_to_resume() -> Iterator[None]:
    try:
        yield
    except Interrupted as signal:
        if signal.run_dir:
            flags = _code_flags("game", "loss", "returns")
            _say(f"Go on with: {program()} resume {quote(signal.run_dir)}{flags}")
        raise


def say_next_steps(result: Any) -> None:
    if not isinstance(result, list):
        _say(f"The model is {result.model_path}")
        _say(f"Play it with: {program()} play {quote(result.model_path)}{_code_flags('game')}")
    elif result:
        from breakout.storage.sweep_folder import holds_sweep

        group = result[-1].run_dir.parent
        folder = group.parent if holds_sweep(group.parent) else group
        _say(f"Sum up the runs with: {program()} compare {quote(folder)}")
    else:
        _say("Every seed is finished. To extend them, give a larger --steps.")


def _say(line: str) -> None:
    with contextlib.suppress(OSError):  # The disk may be full, or the terminal gone.
        print(line, flush=True)


def _code_flags(*names: str) -> str:
    """The next command must name the user's code too."""
    given = {name: click.get_current_context().params[name] or "" for name in names}
    own = {name: text for name, text in given.items() if ":" in text.removeprefix("ale_py:")}
    return "".join(f" --{name} {quote(text)}" for name, text in own.items())


def program() -> str:
    name = Path(sys.argv[0]).name
    if name == "__main__.py":
        return "python -m breakout"
    return f"python {quote(Path(sys.argv[0]))}" if name.endswith(".py") else "breakout-a3c"


def quote(path: Path | str) -> str:
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
