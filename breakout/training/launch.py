"""One launch of a run, new or resumed: connects the trainer to its reports and its window."""

import concurrent.futures
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from breakout.config import Settings
from breakout.config_file import format_config
from breakout.errors import Interrupted
from breakout.playback.rules import Rules
from breakout.reports.console import clock
from breakout.reports.events import Listener, Progress
from breakout.reports.tables import Tables
from breakout.threads import handling_signals, in_background
from breakout.training.checkpoint import Checkpoint
from breakout.training.run_folder import RunFolder
from breakout.training.setup import Crew
from breakout.training.state import RunState
from breakout.training.trainer import TICK_SECONDS, Callback, Trainer

if TYPE_CHECKING:
    from breakout.agent.agent import Agent


@dataclass(frozen=True)
class TrainingResult:
    run_dir: Path
    model_path: Path
    best_path: Path
    progress: Progress


def launch(
    settings: Settings,
    folder: RunFolder,
    checkpoint: Checkpoint | None,
    crew: Crew,
    console: Listener,
    callback: Callback | None,
    watch: bool,
) -> TrainingResult:
    def open_logs(state: RunState, agent: "Agent") -> list[Listener]:
        from breakout.reports.tensorboard import TensorBoard

        graph = agent.inference.concrete.graph.as_graph_def().SerializeToString()
        config, chapter_tags = format_config(settings), settings.preset == "textbook"
        return [
            Tables(folder.path, settings.game, state.steps),
            TensorBoard(folder.path, state.steps, state.episodes, config, graph, chapter_tags),
        ]

    trainer = Trainer(settings, folder, checkpoint, crew, [console], open_logs, callback, watch)
    try:
        with handling_signals(trainer.interrupt):
            progress = _run_watched(trainer, settings, console) if watch else trainer.run()
    except Interrupted as signal:
        console.on_note(f"Stopped by {signal}. The run is saved.")
        signal.run_dir = folder.path
        raise
    score = progress.mean_score_100
    console.on_note(
        f"Trained for {progress.steps:,} steps in {clock(progress.seconds)}. "
        + (
            "No game has ended yet."
            if score is None
            else f"Mean score of the last {min(progress.episodes, 100)} games: {score:.1f}"
        )
    )
    return TrainingResult(folder.path, folder.model, folder.best, progress)


def _run_watched(trainer: Trainer, settings: Settings, console: Listener) -> Progress:
    """Some systems allow windows only on the main thread, so supervision moves off it."""
    from breakout.playback.window import Window

    training = in_background("supervisor", trainer.run)

    def still_training() -> bool:
        return bool(concurrent.futures.wait([training], TICK_SECONDS).not_done)

    while still_training() and not trainer.viewer:
        pass
    try:
        if trainer.viewer:
            from breakout.playback.player import pictures

            rules = Rules(1_000_000, settings.seed, idle_steps=settings.idle_steps)
            games = pictures(trainer.viewer, rules, before_step=trainer.refresh_viewer)
            Window().show(games, keep_open=lambda: not training.done())
    except Exception as error:  # A run is worth more than its window.
        console.on_warning(f"The window failed ({error}). Training goes on.")
    while still_training():
        pass
    return training.result()
