"""Several runs from one command: a folder of seeds, or a sweep, which has one for each value."""

import contextlib
import json
import re
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from breakout.errors import InputError, Interrupted, RunError, UnnamedCodeError
from breakout.machine import usable_cpus
from breakout.reports.console import Board
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import RunFolder, new_run, with_own_start
from breakout.storage.sweep_folder import (
    holds_sweep,
    read_seeds,
    read_sweep,
    runs_in,
    seed_folder,
    write_seeds,
    write_sweep,
)
from breakout.threads import handling_signals
from breakout.training.launch import TrainingResult, resume_run
from breakout.training.plan import Options, check_launch
from breakout.training.processes import Processes
from breakout.training.progress import fraction_done

MAX_JOBS = 8  # By default. Each takes about a gigabyte.


class Trial(NamedTuple):
    """One value of a sweep, to be trained with each seed."""

    settings: Settings
    options: Options


def start_sweep(
    trials: list[Trial],
    seeds: list[int],
    swept: str,
    run_dir: PathLike | None,
    jobs: int | None,
    board: Board,
) -> list[TrainingResult]:
    """With nothing `swept`, the one trial's seeds lie in `run_dir` itself."""
    names = _folder_names(swept, [trial.settings for trial in trials]) if swept else [""]
    for index, (settings, options) in enumerate(trials):
        settings, notes = check_launch(settings, options, needs_network=True)
        trials[index] = Trial(settings, options)
        board.note(*notes)
    with new_run(run_dir, trials[0].settings) as root:
        for folder in (root.path / name for name in names):
            for path in (folder, *(seed_folder(folder, seed) for seed in seeds)):
                RunFolder(path).refuse_if_taken()
        for name, trial in zip(names, trials, strict=True):
            (folder := root.path / name).mkdir(exist_ok=True)
            write_seeds(folder, seeds, with_own_start(trial.settings, folder))
        if swept:
            write_sweep(root.path, swept, names)
        return _finish(root, dict(zip(names, trials, strict=True)), jobs, board)


def resume_sweep(
    path: Path, changes: dict[str, Any], options: Options, jobs: int | None, board: Board
) -> list[TrainingResult]:
    with (root := RunFolder(path)).locked():
        trials = {}
        for folder in read_sweep(path) if holds_sweep(path) else [path]:
            settings, is_whole = Settings(**overlay(read_seeds(folder)[1], changes)), folder == path
            own = options if is_whole else options._replace(code=options.code.used_by(settings))
            try:
                settings, _ = check_launch(settings, own, needs_network=False)
            except InputError as error:
                if is_whole or isinstance(error, UnnamedCodeError):
                    raise
                raise InputError(f"{error} You can resume {folder} by itself.") from error
            trials["" if is_whole else folder.name] = Trial(settings, own)
        runs = list(map(RunFolder, runs_in(path)))
        if changes := _without_spent_budget(runs, overlay({}, changes)):
            _store_changes([path / name for name in trials], runs, changes)
        return _finish(root, trials, jobs, board)


def _finish(
    root: RunFolder, trials: dict[str, Trial], jobs: int | None, board: Board
) -> list[TrainingResult]:
    """Train every run that is unfinished. One that fails does not stop the others."""
    waiting = {
        seed_folder(Path(name), seed): (seed, trial)
        for name, trial in trials.items()
        for seed in read_seeds(root.path / name)[0]
        if not _is_done(RunFolder(seed_folder(root.path / name, seed)))
    }
    jobs = min(len(waiting), *(_jobs_for(trial, jobs) for trial in trials.values()))
    outcomes: dict[Path, TrainingResult | Exception] = {}

    def record(run: Path, outcome: TrainingResult | Exception) -> None:
        root.follow()
        outcomes[run] = outcome
        refused = {x.parent for x, each in outcomes.items() if isinstance(each, InputError)}
        if (
            isinstance(outcome, InputError)
            and len(refused) == len(trials)
            and not root.has_trained()
        ):
            raise outcome  # No value can train, so the command is wrong.
        if isinstance(outcome, Exception):
            board.note_failure(run, str(outcome))
            RunFolder(root.path / run).write_failure(str(outcome))

    board.start(root.path, list(waiting))
    try:
        with handling_signals(), contextlib.closing(Processes(record)) as processes:
            for run, (seed, trial) in waiting.items():
                processes.wait(until_fewer_than=jobs)
                root.follow()  # The whole may have been moved.
                folder = _prepare(root.path / run, seed)
                if jobs > 1:
                    processes.start(run, folder, trial.options.code, board.listener(run))
                    continue
                try:
                    outcomes[run] = resume_run(folder, {}, trial.options, board.listener(run))
                except (InputError, RunError) as error:
                    record(run, error)
            processes.wait(until_fewer_than=1)
    except Interrupted as signal:
        root.follow()
        signal.run_dir = root.path
        raise
    if failed := [run for run in waiting if isinstance(outcomes[run], Exception)]:
        by_cause: dict[str, list[str]] = {}
        for run in failed:
            by_cause.setdefault(str(outcomes[run]), []).append(run.as_posix())
        causes = " ".join(f"{', '.join(runs)}: {cause}" for cause, runs in by_cause.items())
        raise RunError(f"In {root.path}, {len(failed)} of {len(waiting)} runs failed. {causes}")
    return [result for run in waiting if isinstance(result := outcomes[run], TrainingResult)]


def _prepare(path: Path, seed: int) -> Path:
    """Give a run that has not begun its config file, from which `resume_run` starts it."""
    if not RunFolder(path).holds_a_run():
        settings = Settings(**read_seeds(path.parent)[1], seed=seed)
        with new_run(path, settings) as folder:
            folder.write_config(settings)
    return path


def _jobs_for(trial: Trial, wanted: int | None) -> int:
    """By default, as many runs at once as the CPUs can take without slowing any."""
    settings, (code, *others) = trial
    if any(others) or any(map(callable, code.given.values())):
        if wanted not in (None, 1):
            raise InputError(
                "With jobs, runs train in other processes, which cannot use Ray, a window, a "
                "callback or a Python function. Leave out jobs, or give FILE.py:FUNCTION."
            )
        return 1
    if settings.one_copy:  # A licence may hold for the whole machine.
        return wanted or 1
    cpus = 1 if settings.game_spec.kind.holds_the_gil else settings.threads
    return wanted or max(1, min(usable_cpus() // cpus, MAX_JOBS))


def _folder_names(setting: str, trials: list[Settings]) -> list[str]:
    values = [getattr(settings, setting) for settings in trials]
    if any(values.count(value) > 1 for value in values):
        raise InputError(f"The values of {setting} must differ from each other.")
    # Of a path, as few of the last parts as tell it from the others.
    paths = [PurePath(str(value)).parts for value in values]
    for count in range(1, max(map(len, paths)) + 1):
        names = [re.sub(r"[^\w.+-]+", "_", "_".join(x[-count:])).strip("_.")[:80] for x in paths]
        if len(set(map(str.casefold, names))) == len(names):
            return [f"{setting}={name}" for name in names]
    return [f"{setting}={number}_{name}" for number, name in enumerate(names, 1)]


def _store_changes(folders: list[Path], runs: list[RunFolder], changes: dict[str, Any]) -> None:
    """Every run gets them now, so that a stop leaves none with the old budget."""
    for folder in folders:
        seeds, stored = read_seeds(folder)
        write_seeds(folder, seeds, with_own_start(Settings(**overlay(stored, changes)), folder))
    for run in filter(RunFolder.holds_a_run, runs):
        with run.locked():
            run.write_config(Settings(**overlay(read_config(run.config), changes)))


def _without_spent_budget(runs: list[RunFolder], changes: dict[str, Any]) -> dict[str, Any]:
    """A budget that a run has already passed must not replace the one that it was trained on."""
    if all(_has_spent_budget(run, {}) and _has_spent_budget(run, changes) for run in runs):
        return {}
    for run in (run for run in runs if _has_spent_budget(run, changes)):
        stored = read_config(run.config)
        wanted = Settings(**overlay(stored, changes))
        if (wanted.steps, wanted.minutes) != (stored.get("steps"), stored.get("minutes")):
            raise InputError(f"{run.path} is already past that budget. Give a larger total.")
    return changes


def _is_done(run: RunFolder) -> bool:
    """A run may yet fail, or be stopped, in the evaluation of its final weights."""
    if run.failure.exists() or not _has_spent_budget(run, {}):
        return False
    summary = json.loads(run.summary.read_bytes())
    is_scored = summary.get("evaluated_at") in (None, summary["steps"])
    return is_scored or read_config(run.config).get("eval_every") == 0


def _has_spent_budget(run: RunFolder, changes: dict[str, Any]) -> bool:
    """By the summary, which is the last thing that a run saves."""
    with contextlib.suppress(OSError, json.JSONDecodeError, KeyError):
        summary = json.loads(run.summary.read_bytes())
        settings = Settings(**overlay(read_config(run.config), changes))
        return fraction_done(settings, summary["steps"], summary["seconds"]) == 1
    return False
