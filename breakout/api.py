"""What scripts, notebooks and the command line call.

This is the door: each function checks its input, and only then loads TensorFlow.
"""

import contextlib
import dataclasses
import importlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, Interrupted
from breakout.playback.rules import Rules
from breakout.reports.console import Console, Silent, conclusion
from breakout.reports.events import Callback, Listener, Progress
from breakout.settings import IDLE_STEPS, MAX_GAME_STEPS, Settings, overlay
from breakout.storage.checkpoint import read_newest
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike, output_path
from breakout.storage.loading import open_model
from breakout.storage.run_folder import existing_run, new_run
from breakout.threads import handling_signals, interruptibly
from breakout.training.cluster import ray_options
from breakout.training.plan import Plan, continuation, introduction, name_network, new_settings
from breakout.training.setup import Setup

if TYPE_CHECKING:
    from breakout.agent import Agent
    from breakout.playback.evaluation import Evaluation


@dataclasses.dataclass(frozen=True)
class TrainingResult:
    run_dir: Path
    model_path: Path
    best_path: Path
    progress: Progress


def train(
    settings: Settings | None = None,
    *,
    run_dir: PathLike | None = None,
    config: PathLike | None = None,
    network: Callable[[Any], Any] | str | None = None,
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
        network: A function from the prepared observation, a Keras tensor, to a vector of
            features; or "FILE.py:FUNCTION". The LSTM and the heads come after it.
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
    base = base if config is None else read_config(config)
    changes["network"] = name_network(network)
    settings, note = new_settings(base, changes)
    cluster = ray_options(ray, actors, max_staleness, changes.get("threads"))
    _check_window(watch)
    with new_run(run_dir, settings) as folder, _console(verbose, settings) as console:
        plan = Plan(settings, folder, cluster, network=network)
        return _launch(plan, [note] if note else [], console, callback, watch)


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
    cluster = ray_options(ray, actors, max_staleness, threads)
    _check_window(watch)
    with existing_run(run_dir) as folder:
        stored = read_config(folder.config)
        before, settings = Settings(**stored), Settings(**overlay(stored, changes))
        with _console(verbose, settings) as console:
            checkpoint = read_newest(folder.checkpoints, console.on_warning)
            settings, notes = continuation(before, settings, checkpoint, folder)
            plan = Plan(settings, folder, cluster, checkpoint)
            folder.remove_partial_files()
            folder.write_config(settings)
            try:
                return _launch(plan, notes, console, callback, watch)
            except InputError:
                folder.write_config(before)
                raise


def load_agent(
    model: PathLike | None = None,
    *,
    anti_aliasing: bool | None = None,
    like: PathLike | None = None,
) -> "Agent":
    """Open a `.keras` file, a run folder, a textbook `.h5` file or, by default, the shipped agent.

    `anti_aliasing` overrides the way that a textbook agent's frames are resized. For a file that
    plain Keras saved, `like` names the agent that it came from.
    """
    file = open_model(model, anti_aliasing, like)
    agent: Agent = load("agent").load(file).traced()
    return agent


def evaluate(
    agent: "Agent | PathLike | None" = None,
    *,
    episodes: int = 30,
    seed: int = 0,
    greedy: bool = False,
    sticky: float | None = None,
    max_steps: int = MAX_GAME_STEPS,
    idle_steps: int = IDLE_STEPS,
) -> "Evaluation":
    """Score an agent, or anything that `load_agent` opens, on whole games."""
    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps)
    player = _as_agent(agent)
    result: Evaluation = load("playback.evaluation").evaluate_under(player, rules)
    return result


def record(
    agent: "Agent | PathLike | None",
    path: PathLike,
    *,
    episodes: int = 1,
    plain: bool = False,
    saliency: bool = False,
    **protocol: Any,
) -> Path:
    """Write an `.mp4` or `.gif` of an agent playing. Takes `evaluate`'s arguments too."""
    from breakout.playback.video import SUFFIXES, write_video

    rules = Rules(episodes, **protocol)
    target = output_path(path, SUFFIXES)
    player = _as_agent(agent)
    from breakout.playback.player import pictures

    return write_video(pictures(player, rules, plain=plain, saliency=saliency), target)


def _launch(
    plan: Plan, notes: list[str], console: Listener, callback: Callback | None, watch: bool
) -> TrainingResult:
    for line in introduction(plan) + notes:
        console.on_note(line)
    folder, trainer, driver = plan.folder, None, None
    try:
        with handling_signals(), contextlib.ExitStack() as cleanup:
            # The games open, and Ray starts, while TensorFlow loads.
            cleanup.callback((setup := Setup(plan)).close)
            if plan.ray:
                driver = load("training.cluster.driver").Driver(plan)
                cleanup.callback(driver.close)
            build = load("training.train").Trainer
            run = load("training.watch").run_watched if watch else build.run
            trainer = interruptibly(lambda: build(plan, setup, driver, console, callback))
            with handling_signals(trainer.interrupt):
                progress = run(trainer)
    except Interrupted as signal:
        outcome = ". The run is saved." if trainer else " during start-up, before any new step."
        console.on_note(f"Stopped by {signal}{outcome}")
        signal.run_dir = folder.path
        raise
    console.on_note(conclusion(progress))
    return TrainingResult(folder.path, folder.model, folder.best, progress)


def load(module: str) -> Any:
    """Import off the main thread, since Ctrl-C in TensorFlow's import would leave it broken."""
    return interruptibly(lambda: importlib.import_module(f"breakout.{module}"))


def _as_agent(agent: "Agent | PathLike | None") -> "Agent":
    return load_agent(agent) if agent is None or isinstance(agent, str | os.PathLike) else agent


def _check_window(watch: bool) -> None:
    if watch:
        if threading.current_thread() is not threading.main_thread():
            raise InputError("watch opens a window, so call it from the main thread.")
        load("playback.window").require_display("Leave out --watch, or try --eval-video.")


def _console(verbose: bool, settings: Settings) -> contextlib.closing[Listener]:
    return contextlib.closing(Console(settings.recipe.follows_chapter) if verbose else Silent())
