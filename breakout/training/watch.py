"""`--watch`: a window in which the current policy plays, while the run goes on."""

from breakout.playback.player import pictures
from breakout.playback.rules import Rules
from breakout.playback.window import Window
from breakout.reports.events import Progress
from breakout.threads import in_background, result_of
from breakout.training.train import Trainer


def run_watched(trainer: Trainer) -> Progress:
    """Some systems allow windows only on the main thread, so supervision moves off it."""
    viewer, settings = trainer.agent.copy().traced(), trainer.settings
    weights = trainer.saver.weights
    training = in_background("supervisor", trainer.run)
    try:
        rules = Rules(1_000_000, settings.seed, idle_steps=settings.idle_steps)
        games = pictures(viewer, rules, before_step=lambda: viewer.set_weights(weights()))
        Window(viewer.spec.steps_per_second).show(games, keep_open=lambda: not training.done())
    except Exception as error:  # A run is worth more than its window.
        trainer.warn(f"The window failed ({error}). Training goes on.")
    return result_of(training)
