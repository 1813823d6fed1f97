"""`doctor`: what is installed, what this machine has, and whether training really runs."""

import importlib.util
import platform
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement

from breakout.api.training import train
from breakout.errors import InputError
from breakout.games.names import resolve_game
from breakout.machine import INSTALL, bundled_path, installed_version, require_packages, usable_cpus
from breakout.threads import interruptibly


def examine() -> bool:
    """Print a line per check, and say whether all passed."""
    checks: dict[str, Callable[[], str]] = {
        "Python": lambda: f"{platform.python_version()} on {platform.platform()}",
        "packages": _packages,
        "ROM": lambda: f"{resolve_game('breakout')[0]} is present and intact",
        "CPUs": lambda: f"{usable_cpus()} usable",
        "GPU": lambda: interruptibly(_gpu),
        "display": _display,
        "video": _video,
        "training": _training,
    }
    healthy = True
    for name, check in checks.items():
        try:
            print(f"ok      {name:9}{check()}", flush=True)
        except Exception as error:
            healthy = False
            fix = "" if isinstance(error, InputError) else f". Try: {INSTALL}"
            print(f"FAILED  {name:9}{' '.join(str(error).split())}{fix}", flush=True)
    return healthy


def read_pins() -> dict[str, str]:
    """The versions that requirements.txt pins for this Python and system."""
    lines = bundled_path("requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line[:1].isalnum()]
    return {
        pin.name: next(iter(pin.specifier)).version
        for pin in pins
        if pin.marker is None or pin.marker.evaluate()
    }


def _packages() -> str:
    require_packages()
    pins = read_pins()
    differing = [
        f"{name} {installed_version(name)} (pinned: {pins[name]})"
        for name in pins
        if installed_version(name) != pins[name]
    ]
    if differing:
        return f"supported, but not as pinned: {', '.join(differing)}. To match: {INSTALL}"
    return f"as pinned: tensorflow {pins['tensorflow']}, keras {pins['keras']} and the rest"


def _gpu() -> str:
    from breakout.runtime import choose_device

    found = "GPU" in choose_device("auto")
    return "found; use --device gpu" if found else "none, and none is needed"


def _display() -> str:
    if not importlib.util.find_spec("pygame"):
        return "none, without pygame; install pygame-ce, or use play --video"
    from breakout.playback.window import display_driver

    return display_driver() or "none; use play --video"


def _video() -> str:
    from breakout.playback import video

    with tempfile.TemporaryDirectory() as folder:
        for suffix in video.SUFFIXES:
            video.write_video(
                iter(np.zeros((2, 64, 64, 3), np.uint8)), Path(folder, f"test{suffix}")
            )
    return "MP4 and GIF encode"


def _training() -> str:
    with tempfile.TemporaryDirectory() as folder:
        result = train(
            run_dir=folder, verbose=False, threads=2, envs_per_thread=2, steps=160, eval_every=0
        )
    return f"{result.progress.steps} real steps on 2 threads, saved"
