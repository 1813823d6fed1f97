"""A live progress bar on a terminal, and plain lines anywhere else."""

import contextlib
import datetime
import math
import sys
import warnings
from typing import Any, TextIO, cast

import rich.console
import rich.progress

from breakout.reports.events import Episode, EvaluationSummary, Listener, Progress
from breakout.reports.scores import format_score

SECONDS_BETWEEN_LINES = 10.0
SECONDS_TO_ESTIMATE = 20.0
LONG_RUN_SECONDS = 600


class _Stdout:
    """Training goes on unheard if the disk fills, the terminal closes or the reader goes away."""

    def __init__(self) -> None:
        self._stream = sys.stdout

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            print(text, end="", flush=True, file=self._stream)

    def flush(self) -> None: ...

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Console(Listener):
    def __init__(self, chapter_lines: bool = False) -> None:
        terminal = hasattr(sys.stdout, "isatty") and sys.stdout.isatty()
        self._output = rich.console.Console(
            file=cast(TextIO, _Stdout()),
            highlight=False,
            markup=False,
            emoji=False,
            soft_wrap=True,
            force_jupyter=False,
            # Notebooks set FORCE_COLOR, which rich takes for a terminal that can redraw a line.
            force_interactive=None if terminal else False,
        )
        self._chapter_lines = chapter_lines
        self._estimate_at: float | None = None
        self._last_line_seconds = -SECONDS_BETWEEN_LINES
        self._bar = rich.progress.Progress(
            # Short of the full width, since a ^C that wraps would leave the line behind.
            rich.progress.BarColumn(bar_width=12),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=self._output,
            transient=True,
            refresh_per_second=2,
            redirect_stderr=False,
            disable=not self._output.is_interactive,
        )
        self._task = self._bar.add_task("loading TensorFlow and the games", total=None)
        self._bar.start()

    def on_note(self, text: str) -> None:
        self._output.print(text)

    def on_warning(self, text: str) -> None:
        self._output.print(f"warning: {text}", style="yellow")

    def on_episode(self, episode: Episode) -> None:
        if self._chapter_lines:
            self.on_note(
                f"episode: {episode.number}   score: {episode.score}   step: {episode.length}"
            )

    def on_evaluation(self, evaluation: EvaluationSummary) -> None:
        self.on_note(
            f"Evaluation at {evaluation.steps:,} steps: mean {format_score(evaluation.mean)}, "
            f"median {evaluation.median:g}, max {evaluation.max:g}"
        )

    def on_progress(self, progress: Progress) -> None:
        self._estimate(progress)
        score = "-" if progress.mean_score_100 is None else format_score(progress.mean_score_100)
        left = "-" if progress.seconds_left is None else clock(progress.seconds_left)
        line = (
            f"{progress.fraction_done:4.0%}  {progress.steps:,} steps  "
            f"{progress.steps_per_second:,.0f}/s  {left} left  mean score {score}"
        )
        self._bar.update(self._task, description=line, total=1, completed=progress.fraction_done)
        due = progress.seconds >= self._last_line_seconds + SECONDS_BETWEEN_LINES
        if self._bar.disable and due:
            self._last_line_seconds = progress.seconds
            self.on_note(line)

    def _estimate(self, progress: Progress) -> None:
        """Say once how long a long run will take, when its speed here is known."""
        self._estimate_at = self._estimate_at or progress.seconds + SECONDS_TO_ESTIMATE
        if progress.seconds >= self._estimate_at:
            self._estimate_at, left = math.inf, progress.seconds_left or 0
            if left > LONG_RUN_SECONDS:
                span = f"{left / 3600:.1f} hours" if left > 5400 else f"{left / 60:.0f} minutes"
                speed = f"{progress.steps_per_second:,.0f} steps a second"
                self.on_note(f"At {speed}, the budget takes about {span} more on this machine.")

    def close(self) -> None:
        if not self._bar.disable:
            self._bar.stop()


def clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(min(seconds, 1e12))))


def conclusion(progress: Progress) -> str:
    trained = f"Trained for {progress.steps:,} steps in {clock(progress.seconds)}."
    if progress.mean_score_100 is None:
        return f"{trained} Too few games have ended for a fair mean score."
    return f"{trained} Mean score of the latest games: {format_score(progress.mean_score_100)}"


class Silent(Listener):
    """No progress, but warnings still reach the caller."""

    def on_warning(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)
