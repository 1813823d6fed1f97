"""What training announces. It knows those who hear it only as `Listener`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from breakout.settings import Settings

WINDOW = 100  # Games in the running means.


@dataclass(frozen=True)
class Progress:
    """Where a run stands. Steps, seconds and episodes count from the run's first launch."""

    steps: int
    seconds: float
    episodes: int  # 0 until then, too.
    mean_score_100: float | None  # None until enough games have ended for a fair mean.
    mean_length_100: float | None
    steps_per_second: float  # Of this launch.
    fraction_done: float
    seconds_left: float | None
    learning_rate: float
    figures: dict[str, float]  # Losses and the like, averaged since the last Progress.


Callback = Callable[[Progress], bool | None]


@dataclass(frozen=True)
class Episode:
    """A whole training game."""

    number: int
    score: float
    length: int
    truncated: bool
    mean_max_probability: float
    steps: int  # The run's, when the game was reported.
    seconds: float
    mean_score_100: float | None  # With this game.


@dataclass(frozen=True)
class EvaluationSummary:
    """An evaluation during training, of the weights as they were at `steps`."""

    steps: int
    mean: float
    median: float
    max: float
    episodes: int
    truncated: int


class Listener:
    """Override what you need. A run's calls all come from the thread that supervises it."""

    wants_yardsticks = False  # They take some games to measure.

    def on_start(self, settings: Settings) -> None: ...
    def on_end(self, progress: Progress) -> None: ...
    def on_note(self, text: str) -> None: ...
    def on_warning(self, text: str) -> None: ...
    def on_episode(self, episode: Episode) -> None: ...
    def on_progress(self, progress: Progress) -> None: ...
    def on_evaluation(self, evaluation: EvaluationSummary) -> None: ...

    def on_waiting(self, games: tuple[int, int]) -> None:
        """Training waits for an evaluation. So many of its games have ended, of so many."""

    def on_yardsticks(self, random_score: float | None, mark: float | None) -> None:
        """At the end: what random play scores, and the task's own mark, where they are known."""

    def on_point(self, progress: Progress) -> None:
        """The run has come far enough for another point of its curves."""

    def on_checkpoint(self, progress: Progress) -> None:
        """A checkpoint is about to be written: put all that it covers on disk first."""

    def close(self) -> None: ...


def average_metrics(all_metrics: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean over the mappings that have it."""
    collected: dict[str, list[float]] = {}
    for metrics in all_metrics:
        for name, value in metrics.items():
            collected.setdefault(name, []).append(value)
    return {name: sum(values) / len(values) for name, values in collected.items()}
