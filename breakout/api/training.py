"""Starting and resuming runs."""

import contextlib
import threading
from collections.abc import Iterable
from typing import Any

from breakout.errors import InputError
from breakout.reports.console import Board, Console, Silent
from breakout.reports.events import Callback
from breakout.settings import Settings
from breakout.settings.settings import check_names, parse_sweep
from breakout.settings.values import Count, Seeds, UserFunction, setting_for
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike, local_path
from breakout.storage.sweep_folder import runs_in
from breakout.training.cluster import ray_options
from breakout.training.launch import resume_run, start_run
from breakout.training.plan import Options, new_settings, still_in_effect
from breakout.training.sweeps import Trial, resume_sweep, start_sweep
from breakout.training.user_code import ROLES, UserCode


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
    jobs: int | str = 1,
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
        jobs: How many runs of `seeds` or `sweep` train at once. "auto" follows the CPUs.
        **changes: Any field of `Settings`, such as `steps=1_000_000`, on top of the others.
            `game`, `network`, `loss` and `returns` may also be your own functions.

    Returns:
        A `TrainingResult`; or, with `seeds` or `sweep`, a list of them.

    Raises:
        InputError: A setting or file is wrong.
        RunError: The run failed, after saving what was sound. Other runs were finished first.
        KeyboardInterrupt: Ctrl-C, SIGTERM or SIGHUP stopped the run, after saving it.
    """
    if settings is not None and config is not None:
        raise InputError("Give settings or config, not both.")
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, not {settings!r}. Name other arguments.")
    check_names(changes)
    # A `Settings` is the caller's own word, and so may name code. A file may not.
    chosen = settings.chosen if settings else {}
    base = chosen if config is None else _read_settings(config, changes.get("preset"))
    _check_watch(watch)

    def decide(changes: dict[str, Any]) -> tuple[Trial, list[str]]:
        code = UserCode(**{role: changes.get(role) or chosen.get(role) for role in ROLES})
        changes = changes | {role: setting_for(changes.get(role)) for role in ROLES}
        beneath = base if config is None else still_in_effect(base, changes)
        settings, notes = new_settings(beneath, changes)
        cluster = ray_options(ray, actors, max_staleness, changes)
        return Trial(settings, Options(code, cluster, callback, watch)), notes

    if seeds is None and sweep is None:
        _parse_jobs(jobs, several_runs=False)
        (settings, options), notes = decide(changes)
        with contextlib.closing(Console() if verbose else Silent()) as console:
            return start_run(settings, run_dir, options, console, notes)

    if seeds is not None and changes.get("seed") is not None:
        raise InputError("Give seed or seeds, not both.")
    swept, values = ("", []) if sweep is None else parse_sweep(sweep)
    if changes.get(swept) is not None:
        raise InputError(f"Give {swept} as a setting or as a sweep, not both.")
    trials = [decide(changes | {swept: value})[0] for value in values] or [decide(changes)[0]]
    seeds = [trials[0].settings.seed] if seeds is None else Seeds().parse("seeds", seeds)
    with contextlib.closing(Board(verbose)) as board:
        return start_sweep(trials, seeds, swept, run_dir, _parse_jobs(jobs), board)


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
    jobs: int | str = 1,
) -> Any:
    """Continue a run from its newest whole checkpoint. See `train` for the arguments.

    `steps` and `minutes` are the run's totals. Giving either replaces the run's budget.
    A stored file never runs code, so give the run's own `game`, `loss` and `returns` again.
    A folder of seeds gives a list, with a result for each seed that was unfinished.
    """
    changes = {"steps": steps, "minutes": minutes, "threads": threads, "device": device}
    changes |= {"checkpoint_seconds": checkpoint_seconds, "stall_seconds": stall_seconds}
    code = UserCode(game=game, network=network, loss=loss, returns=returns)
    options = Options(code, ray_options(ray, actors, max_staleness, changes), callback, watch)
    _check_watch(watch)
    if not runs_in(path := local_path(run_dir)):
        _parse_jobs(jobs, several_runs=False)
        with contextlib.closing(Console() if verbose else Silent()) as console:
            return resume_run(path, changes, options, console)
    with contextlib.closing(Board(verbose)) as board:
        return resume_sweep(path, changes, options, _parse_jobs(jobs), board)


def _read_settings(config: PathLike, preset: str | None) -> dict[str, Any]:
    given = read_config(config)
    check_names(given, f"{config}: ")
    if "preset" in given and preset not in (None, given["preset"]):
        raise InputError(
            f"These settings are for the {given['preset']} preset, and would override {preset}'s. "
            "Leave out the preset, or the settings file."
        )
    return given


def _parse_jobs(jobs: int | str, several_runs: bool = True) -> int | None:
    count = None if jobs == "auto" else Count(1, 256).parse("jobs", jobs)
    if count not in (None, 1) and not several_runs:
        raise InputError("jobs is for several runs. Add --seeds or --sweep, or leave it out.")
    return count


def _check_watch(watch: bool) -> None:
    if watch:
        from breakout.playback.window import require_display

        if threading.current_thread() is not threading.main_thread():
            raise InputError("watch opens a window, so call it from the main thread.")
        require_display("Leave out --watch, or try --eval-video.")
