"""`--watch`: a window in which the current policy plays, while the run goes on."""

from collections.abc import Iterator

from breakout.games.spec import Array
from breakout.playback.player import pictures
from breakout.playback.window import Window
from breakout.reports.events import Progress
from breakout.settings.rules import Rules
from breakout.threads import in_background, interruptibly
from breakout.training.train import Trainer


def run_watched(trainer: Trainer) -> Progress:
    """Some systems allow windows only on the main thread, so supervision moves off it."""
    viewer, settings = trainer.agent.copy().traced(), trainer.settings

    def games() -> Iterator[Array]:
        for picture in pictures(
            viewer, Rules(10**6, settings.seed, idle_steps=settings.idle_steps)
        ):
            yield picture
            viewer.set_weights(trainer.saver.weights())

    training = in_background("supervisor", trainer.run)
    try:
        Window(viewer.spec.steps_per_second).show(games(), keep_open=lambda: not training.done())
    except Exception as error:  # A run is worth more than its window.
        trainer.warn(f"The window failed ({error}). Training goes on.")
    return interruptibly(training.result)
