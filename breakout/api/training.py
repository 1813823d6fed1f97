"""Starting and resuming runs."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from breakout.api import load
from breakout.errors import InputError, Interrupted
from breakout.reports.console import Console, Silent, conclusion
from breakout.reports.events import Callback, Listener, Progress
from breakout.settings import Settings
from breakout.settings.functions import UserFunction, setting_for
from breakout.settings.settings import check_names
from breakout.settings.sweep import parse_sweep
from breakout.settings.values import Seeds
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike, local_path
from breakout.storage.seeds_folder import runs_in
from breakout.storage.sweep_folder import group_name
from breakout.threads import handling_signals, interruptibly
from breakout.training import runs
from breakout.training.cluster import ray_options
from breakout.training.groups import Group, Member, Trainer, resume_groups, start_groups
from breakout.training.plan import Plan, Request, new_settings, without_outdone
from breakout.training.setup import Setup
from breakout.training.side_by_side import runs_at_once, train_side_by_side
from breakout.training.user_code import UserCode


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
    seeds: Iterable[int] | str | None = None,
    sweep: dict[str, Iterable[Any]] | str | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
    side_by_side: bool = False,
    **changes: Any,
) -> Any:
    """Train an agent in a new run folder.

    Args:
        settings: The run's settings. Or name a TOML file as `config`, or give neither.
        run_dir: Where the run goes. By default, a new dated folder under `runs/`.
        seeds: Train once for each of these, in folders of their own inside `run_dir`.
        sweep: Train every seed for each value of one setting: {"learning_rate": [1e-4, 1e-3]}.
        callback: Called a few times a second with the `Progress`. Return False to save and stop.
        verbose: Whether to print progress.
        watch: Whether to show the current policy playing in a window.
        ray, actors, max_staleness: Train on a Ray cluster, "local" or at an address.
        side_by_side: For the command line. Several runs share the CPUs, each in a process of
            its own, and the result is a list of their folders.
        **changes: Any field of `Settings`, such as `steps=1_000_000`, on top of the others.
            `game`, `network`, `loss` and `returns` may also be your own functions.

    Returns:
        A `TrainingResult`; or, with `seeds` or `sweep`, a list of them.

    Raises:
        InputError: A setting or file is wrong.
        RunError: The run failed, after saving what was sound.
        KeyboardInterrupt: Ctrl-C, SIGTERM or SIGHUP stopped the run, after saving it.
    """
    if settings is not None and config is not None:
        raise InputError("Give settings or config, not both.")
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, not {settings!r}. Name other arguments.")
    check_names(changes)
    # A `Settings` is the caller's own word, and so may name code. A file may not.
    chosen = vars(settings)["chosen"] if settings else {}
    base = chosen if config is None else _read_settings(config, changes.get("preset"))
    notes: list[str] = []

    def group(changes: dict[str, Any], swept: str = "") -> Group:
        code = UserCode(*(changes.get(name) or chosen.get(name) for name in UserCode._fields))
        names = {name: setting_for(changes.get(name)) for name in UserCode._fields}
        beneath = base if config is None else without_outdone(base, changes | names)
        settings, notes[:] = new_settings(beneath, changes | names)
        cluster = ray_options(ray, actors, max_staleness, changes)
        name = swept and group_name(swept, getattr(settings, swept))
        return Group(name, settings, Request(code, cluster, code.fingerprint()))

    launch = _launcher(callback, verbose, watch)
    if seeds is None and sweep is None:
        _, settings, request = group(changes)
        return runs.start(settings, run_dir, request, notes, launch)
    if seeds is not None and changes.get("seed") is not None:
        raise InputError("Give seed or seeds, not both.")
    swept, values = ("", []) if sweep is None else parse_sweep(sweep)
    if changes.get(swept) is not None:
        raise InputError(f"Give {swept} as a setting or as a sweep, not both.")
    groups = [group(changes | {swept: value}, swept) for value in values] or [group(changes)]
    seeds = [groups[0].settings.seed] if seeds is None else Seeds().parse("seeds", seeds)
    trainer = _trainer(launch, notes, side_by_side, bool(callback or watch))
    return start_groups(groups, seeds, swept, run_dir, trainer)


def resume(
    run_dir: PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    checkpoint_seconds: float | None = None,
    stall_seconds: float | None = None,
    game: UserFunction | None = None,
    network: UserFunction | None = None,
    loss: UserFunction | None = None,
    returns: UserFunction | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
    side_by_side: bool = False,
) -> Any:
    """Continue a run from its newest whole checkpoint. See `train` for the arguments.

    `steps` and `minutes` are the run's totals. Giving either replaces the run's budget.
    A stored file never runs code, so give the run's own `game`, `loss` and `returns` again.
    A folder of seeds gives a list, with a result for each seed that was unfinished.
    """
    changes = {"steps": steps, "minutes": minutes, "threads": threads, "device": device}
    changes |= {"checkpoint_seconds": checkpoint_seconds, "stall_seconds": stall_seconds}
    code = UserCode(game, network, loss, returns)
    request = Request(code, ray_options(ray, actors, max_staleness, changes), code.fingerprint())
    launch = _launcher(callback, verbose, watch)
    if not runs_in(path := local_path(run_dir)):
        return runs.resume(path, changes, request, launch)
    trainer = _trainer(launch, [], side_by_side, bool(callback or watch))
    return resume_groups(path, changes, request, trainer)


def _trainer(
    launch: runs.Launch[TrainingResult], notes: list[str], side_by_side: bool, needs_us: bool
) -> Trainer:
    """A run `needs_us` if it has a callback or a window, which only this process can serve."""

    def train_one(run: Member) -> TrainingResult:
        if (folder := run.folder()).holds_a_run():
            return runs.resume(folder.path, {}, run.request, launch)
        return runs.start(run.settings(), folder.path, run.request, notes, launch)

    def train_all(members: list[Member]) -> list[Any]:
        if not side_by_side:
            return list(map(train_one, members))
        at_once = 1 if needs_us else min([len(members), *map(runs_at_once, members)])
        if at_once > 1:
            train_side_by_side(list(members), at_once)
        else:
            for run in members:
                train_one(run)
        return [run.folder().path for run in members]

    return train_all


def _read_settings(config: PathLike, preset: str | None) -> dict[str, Any]:
    given = read_config(config)
    check_names(given, f"{config}: ")
    if "preset" in given and preset not in (None, given["preset"]):
        raise InputError(
            f"These settings are for the {given['preset']} preset, and would override {preset}'s. "
            "Leave out the preset, or the settings file."
        )
    return given


def _launcher(callback: Callback | None, verbose: bool, watch: bool) -> runs.Launch[TrainingResult]:
    if watch:
        if threading.current_thread() is not threading.main_thread():
            raise InputError("watch opens a window, so call it from the main thread.")
        load("playback.window").require_display("Leave out --watch, or try --eval-video.")

    def launch(plan: Plan) -> TrainingResult:
        console = Console("textbook" in plan.settings.variants) if verbose else Silent()
        with contextlib.closing(console):
            return _launch(plan, console, callback, watch)

    return launch


def _launch(
    plan: Plan, console: Listener, callback: Callback | None, watch: bool
) -> TrainingResult:
    for line in plan.warnings:
        console.on_warning(line)
    for line in plan.introduction():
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
        saved = trainer and trainer.has_saved
        outcome = ". The run is saved." if saved else " during start-up, before any new step."
        console.on_note(f"Stopped by {signal}{outcome}")
        signal.run_dir = folder.path
        raise
    console.on_note(conclusion(progress))
    return TrainingResult(folder.path, folder.model, folder.best, progress)
