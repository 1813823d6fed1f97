"""Starts or resumes a run. Read it from top to bottom: it leads to the workers of `a3c/`."""

import contextlib
import functools
import queue
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, Interrupted
from breakout.reports.events import Listener, Progress
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.checkpoint import read_newest
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike
from breakout.storage.run_folder import existing_run, new_run
from breakout.threads import handling_signals, interruptibly
from breakout.training.open_games import GamesInBackground, action_random
from breakout.training.plan import Options, Plan, check_launch, resumed_settings
from breakout.training.progress import Counters

if TYPE_CHECKING:
    from breakout.training.cluster.connection import Connection
    from breakout.training.supervisor import Supervisor


@dataclass(frozen=True)
class TrainingResult:
    run_dir: Path
    model_path: Path
    best_path: Path
    progress: Progress


def start_run(
    settings: Settings,
    run_dir: PathLike | None,
    options: Options,
    console: Listener,
    notes: Iterable[str] = (),
) -> TrainingResult:
    settings, more_notes = check_launch(settings, options, needs_network=True)
    with new_run(run_dir, settings) as folder:
        return launch(
            Plan(folder.write_config(settings), options, folder), console, [*notes, *more_notes]
        )


def resume_run(
    run_dir: PathLike, changes: dict[str, Any], options: Options, console: Listener
) -> TrainingResult:
    with existing_run(run_dir) as folder:
        stored = read_config(folder.config)
        before, wanted = Settings(**stored), Settings(**overlay(stored, changes))
        checkpoint = read_newest(folder.checkpoints, console.on_warning)
        settings, notes = resumed_settings(before, wanted, checkpoint, folder)
        settings, more_notes = check_launch(settings, options, needs_network=checkpoint is None)
        folder.remove_leftovers()
        try:
            plan = Plan(folder.write_config(settings), options, folder, checkpoint)
            return launch(plan, console, [*notes, *more_notes])
        except InputError:
            folder.write_config(before)
            raise


def launch(plan: Plan, console: Listener, notes: Iterable[str]) -> TrainingResult:
    for line in (*plan.introduction(), *notes):
        console.on_note(line)
    console.on_start(plan.settings)
    folder, supervisor, cluster = plan.folder, None, None
    try:
        with handling_signals(), contextlib.ExitStack() as cleanup:
            # The games open, and Ray starts, while TensorFlow loads.
            games = cleanup.enter_context(contextlib.closing(GamesInBackground(plan)))
            if plan.options.ray:
                cluster = cleanup.enter_context(contextlib.closing(interruptibly(_connect, plan)))
            interruptibly(_load_tensorflow)
            supervisor = interruptibly(_build, plan, games, cluster, console)
            with handling_signals(supervisor.interrupt):
                progress = supervisor.run()  # A thread for each of `_build`'s jobs, watched.
            console.on_end(progress)
            if progress.fraction_done == 1:
                supervisor.put_in_context()
    except Interrupted as signal:
        saved = supervisor and supervisor.has_saved
        outcome = ". The run is saved." if saved else " during start-up, before any new step."
        console.on_note(f"Stopped by {signal}{outcome}")
        signal.run_dir = folder.path
        raise
    return TrainingResult(folder.path, folder.model, folder.best, progress)


def _build(
    plan: Plan, opening: GamesInBackground, cluster: "Connection | None", console: Listener
) -> "Supervisor":
    """Every model and trace. This writes no file, so Ctrl-C may abandon it half-way."""
    from breakout.training.build_agent import build_agent
    from breakout.training.build_learner import Parts
    from breakout.training.evaluator import Evaluator, PausingBudget
    from breakout.training.saving import Saver
    from breakout.training.supervisor import Supervisor

    settings, games = plan.settings, opening.result()
    agent = build_agent(plan, games[0], opening.statistics)
    parts = Parts(settings, agent, plan.options.code.load, threads=len(games))
    console.on_note(parts.sources)
    counters, saver = Counters(settings, plan.state), Saver(plan, agent, parts)
    evaluator, warnings = Evaluator(plan, agent, saver, counters), queue.SimpleQueue[str]()

    if cluster:
        from breakout.training.cluster.driver import Driver

        jobs = Driver(plan, cluster, agent.spec, parts.shared, saver, counters, warnings.put).jobs()
    else:
        jobs = {}  # Each thread runs `Parts.work`, which calls `Worker.work`.
        for index, own_games in enumerate(games):
            worker = parts.worker(own_games, action_random(settings, plan.state.launches, index))
            send = functools.partial(counters.add, index)
            pauses = plan.game.kind.holds_the_gil
            budget = PausingBudget(counters, evaluator, own_games) if pauses else counters
            jobs[f"worker {index}"] = functools.partial(parts.work, worker, budget, send)
    may_never_end = plan.game.kind.may_never_end and not games[0].time_limit
    return Supervisor(
        plan, agent, parts, jobs, counters, saver, evaluator, console, warnings, may_never_end
    )


def _load_tensorflow() -> None:
    """By itself, since the import keeps its caller's variables alive for ever."""
    import breakout.runtime  # noqa: F401


def _connect(plan: Plan) -> "Connection":
    from breakout.training.cluster.connection import Connection

    assert plan.options.ray
    return Connection(plan.options.ray.address, plan.options.ray.actors)
