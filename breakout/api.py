"""What scripts and notebooks call. The command line calls the same functions."""

import contextlib
import dataclasses
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.agent.loading import open_model
from breakout.config import IDLE_STEPS, MAX_GAME_STEPS, Settings, overlay
from breakout.config_file import read_config
from breakout.errors import InputError
from breakout.files import PathLike, output_path
from breakout.playback.evaluation import Evaluation, evaluate_under
from breakout.playback.rules import Rules
from breakout.reports.console import Console, Silent
from breakout.reports.events import Listener
from breakout.training import plan
from breakout.training.checkpoint import read_newest
from breakout.training.launch import TrainingResult, launch
from breakout.training.run_folder import existing_run, new_run
from breakout.training.trainer import Callback

if TYPE_CHECKING:
    from breakout.agent.agent import Agent


def train(
    settings: Settings | None = None,
    *,
    run_dir: PathLike | None = None,
    config: PathLike | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
    **changes: Any,
) -> TrainingResult:
    """Train an agent in a new run folder.

    Args:
        settings: The run's settings. Or name a TOML file as `config`, or give neither.
        run_dir: Where the run goes. By default, a new dated folder under `runs/`.
        callback: Called a few times a second with the `Progress`. Return False to save and stop.
        verbose: Whether to print progress.
        watch: Whether to show the current policy playing in a window.
        ray, actors, max_staleness: Train on a Ray cluster, "local" or at an address.
        **changes: Any field of `Settings`, such as `steps=1_000_000`, on top of the others.

    Raises:
        InputError: A setting or file is wrong.
        RunError: The run failed, after saving what was sound.
        KeyboardInterrupt: Ctrl-C or SIGTERM stopped the run, after saving it.
    """
    if settings is not None and config is not None:
        raise InputError("Give settings or config, not both.")
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, not {settings!r}. Name other arguments.")
    base = dataclasses.asdict(settings) if settings else {}
    if config is not None:
        base = read_config(config)
    settings, note = plan.new_settings(base, changes)
    crew = plan.choose_crew(ray, actors, max_staleness, changes.get("threads"))
    _check_window(watch)
    with new_run(run_dir, settings) as folder, _console(verbose, settings) as console:
        for line in plan.introduction(settings, folder, ray) + ([note] if note else []):
            console.on_note(line)
        return launch(settings, folder, None, crew, console, callback, watch)


def resume(
    run_dir: PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    checkpoint_seconds: float | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
) -> TrainingResult:
    """Continue a run from its newest whole checkpoint. See `train` for the arguments.

    `steps` and `minutes` are the run's totals. Giving either replaces the run's budget.
    """
    changes = {"steps": steps, "minutes": minutes, "threads": threads, "device": device}
    changes["checkpoint_seconds"] = checkpoint_seconds
    crew = plan.choose_crew(ray, actors, max_staleness, threads)
    _check_window(watch)
    with existing_run(run_dir) as folder:
        stored = read_config(folder.config)
        before, settings = Settings(**stored), Settings(**overlay(stored, changes))
        with _console(verbose, settings) as console:
            checkpoint = read_newest(folder.checkpoints, console.on_warning)
            settings, notes = plan.continuation(before, settings, checkpoint, folder)
            for line in plan.introduction(settings, folder, ray) + notes:
                console.on_note(line)
            folder.remove_partial_files()
            folder.write_config(settings)
            try:
                return launch(settings, folder, checkpoint, crew, console, callback, watch)
            except InputError:
                folder.write_config(before)
                raise


def load_agent(model: PathLike | None = None, *, anti_aliasing: bool | None = None) -> "Agent":
    """Open a `.keras` file, a run folder, a textbook `.h5` file or, by default, the shipped agent.

    `anti_aliasing` overrides the way that a textbook agent's frames are resized.
    """
    return open_model(model, anti_aliasing).load()


def evaluate(
    agent: "Agent | PathLike | None" = None,
    *,
    episodes: int = 30,
    seed: int = 0,
    greedy: bool = False,
    sticky: float | None = None,
    max_steps: int = MAX_GAME_STEPS,
    idle_steps: int = IDLE_STEPS,
) -> Evaluation:
    """Score an agent, or anything that `load_agent` opens, on whole games."""
    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps)
    return evaluate_under(_as_agent(agent), rules)


def record(
    agent: "Agent | PathLike | None",
    path: PathLike,
    *,
    episodes: int = 1,
    seed: int = 0,
    greedy: bool = False,
    sticky: float | None = None,
    max_steps: int = MAX_GAME_STEPS,
    idle_steps: int = IDLE_STEPS,
    plain: bool = False,
    saliency: bool = False,
) -> Path:
    """Write an `.mp4` or `.gif` of an agent playing, and return its path."""
    from breakout.playback.video import SUFFIXES, write_video

    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps)
    target = output_path(path, SUFFIXES)
    player = _as_agent(agent)
    from breakout.playback.player import pictures

    return write_video(pictures(player, rules, plain=plain, saliency=saliency), target)


def _as_agent(agent: "Agent | PathLike | None") -> "Agent":
    return load_agent(agent) if agent is None or isinstance(agent, str | os.PathLike) else agent


def _check_window(watch: bool) -> None:
    if watch:
        from breakout.playback.window import require_display

        if threading.current_thread() is not threading.main_thread():
            raise InputError("watch opens a window, so call it from the main thread.")
        require_display("Leave out --watch; --eval-video records clips instead.")


def _console(verbose: bool, settings: Settings) -> contextlib.closing[Listener]:
    return contextlib.closing(Console(settings.preset == "textbook") if verbose else Silent())
