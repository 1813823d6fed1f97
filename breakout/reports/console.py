"""A live progress bar on a terminal, and plain lines anywhere else."""

import contextlib
import datetime
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO, cast

import rich.console
import rich.progress

from breakout.reports.events import Episode, EvaluationSummary, Listener, Progress
from breakout.reports.scores import beside_yardsticks, format_score
from breakout.settings import Settings

SECONDS_BETWEEN_LINES = 10.0
SECONDS_BETWEEN_LINES_OF_MANY = 300.0
SECONDS_BETWEEN_COUNTS = 60.0
SECONDS_TO_SAY_WAITING = 3.0
SECONDS_TO_ESTIMATE = 20.0
LONG_RUN_SECONDS = 600


class _Forgiving:
    """Training goes on unheard if the disk fills, the terminal closes or the reader goes away."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            print(text, end="", flush=True, file=self._stream)

    def flush(self) -> None: ...

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def progress_bars(stream: TextIO) -> rich.progress.Progress:
    """They show only on a terminal. Their `console` prints lines above them, anywhere."""
    terminal = hasattr(stream, "isatty") and stream.isatty()
    output = rich.console.Console(
        file=cast(TextIO, _Forgiving(stream)),
        highlight=False,
        markup=False,
        emoji=False,
        soft_wrap=True,
        force_jupyter=False,
        # Notebooks set FORCE_COLOR, which rich takes for a terminal that can redraw a line.
        force_interactive=None if terminal else False,
    )
    return rich.progress.Progress(
        # Short of the full width, since a ^C that wraps would leave the line behind.
        rich.progress.BarColumn(bar_width=12),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=output,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=stream is sys.stdout,
        redirect_stderr=False,
        disable=not output.is_interactive,
    )


class Console(Listener):
    """For one run."""

    wants_yardsticks = True

    def __init__(self) -> None:
        self._bar = progress_bars(sys.stdout)
        self._output, self._chapter_lines = self._bar.console, False
        self._estimate_at: float | None = None
        self._last_line_seconds = -SECONDS_BETWEEN_LINES
        self._score: float | None = None  # The last evaluation's, or else that of training.
        self._evaluated_at: int | None = None
        self._waiting_since: float | None = None
        self._task = self._bar.add_task("loading TensorFlow and the games", total=None)

    def on_start(self, settings: Settings) -> None:
        self._chapter_lines = settings.traits.chapter_logs
        self._bar.start()

    def on_end(self, progress: Progress) -> None:
        self.on_note(conclusion(progress))
        if self._evaluated_at != progress.steps:
            self._score = progress.mean_score_100

    def on_yardsticks(self, random_score: float | None, mark: float | None) -> None:
        if sentence := beside_yardsticks(self._score, random_score, mark):
            self.on_note(sentence)

    def on_waiting(self, games: tuple[int, int]) -> None:
        self._bar.update(self._task, description=waiting(games))
        self._waiting_since = self._waiting_since or time.monotonic()
        if self._bar.disable and time.monotonic() - self._waiting_since > SECONDS_TO_SAY_WAITING:
            self._waiting_since = math.inf  # Once for each evaluation.
            self.on_note(waiting(games))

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
        self._score, self._evaluated_at = evaluation.mean, evaluation.steps
        self._waiting_since = None
        self.on_note(
            f"Evaluation at {evaluation.steps:,} steps, over {evaluation.episodes:,} games: "
            f"mean {format_score(evaluation.mean)}, "
            f"median {evaluation.median:g}, max {evaluation.max:g}"
            + f", {evaluation.truncated:,} cut off"
            * bool(evaluation.truncated)
        )

    def on_progress(self, progress: Progress) -> None:
        self._estimate(progress)
        line = status(progress)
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


class Board:
    """For several runs: a line for each that is training, and one that stays when it has ended."""

    def __init__(self, verbose: bool) -> None:
        self._bars, self._verbose = progress_bars(sys.stdout), verbose
        self._lines: dict[Path, _Line] = {}

    def note(self, *lines: str) -> None:
        for line in lines if self._verbose else ():
            self._bars.console.print(line)

    def start(self, folder: Path, runs: list[Path]) -> None:
        if self._verbose and runs:
            self._bars.console.print(f"{len(runs)} run(s) in {folder}. Ctrl-C saves and stops.")
            self._bars.start()

    def listener(self, run: Path) -> Listener:
        if not self._verbose:
            return Silent()
        self._lines[run] = _Line(self._bars, run.as_posix())
        return self._lines[run]

    def note_failure(self, run: Path, cause: str) -> None:
        if self._verbose:
            self._lines[run].finish(f"Failed. {cause}")

    def close(self) -> None:
        if not self._bars.disable:
            self._bars.stop()


class _Line(Listener):
    def __init__(self, bars: rich.progress.Progress, name: str) -> None:
        self._bars, self._name, self._last_line_seconds = bars, name, 0.0
        self._task = bars.add_task(f"{name}: loading", total=None)

    def on_warning(self, text: str) -> None:
        self._bars.console.print(f"{self._name}: warning: {text}", style="yellow")

    def on_progress(self, progress: Progress) -> None:
        line = f"{self._name}: {status(progress)}"
        self._bars.update(self._task, description=line, total=1, completed=progress.fraction_done)
        due = progress.seconds >= self._last_line_seconds + SECONDS_BETWEEN_LINES_OF_MANY
        if self._bars.disable and due:
            self._last_line_seconds = progress.seconds
            self._bars.console.print(line)

    def on_waiting(self, games: tuple[int, int]) -> None:
        self._bars.update(self._task, description=f"{self._name}: {waiting(games)}")

    def on_end(self, progress: Progress) -> None:
        self.finish(conclusion(progress))

    def finish(self, text: str) -> None:
        self._bars.remove_task(self._task)
        self._bars.console.print(f"{self._name}: {text}")


@contextlib.contextmanager
def counting_games(name: str, verbose: bool) -> Iterator[Callable[[int, int], None]]:
    """A bar for `eval`. It is on standard error, since the result may be piped."""
    bar, last_line = progress_bars(sys.stderr), time.monotonic()
    task = bar.add_task(name, total=None)

    def on_games(ended: int, total: int) -> None:
        nonlocal last_line
        line = f"{name}{ended:,} of {total:,} games have ended"
        bar.update(task, description=line, completed=ended, total=total)
        if verbose and bar.disable and time.monotonic() > last_line + SECONDS_BETWEEN_COUNTS:
            last_line = time.monotonic()
            bar.console.print(line)

    with bar if verbose and not bar.disable else contextlib.nullcontext():
        yield on_games


def waiting(games: tuple[int, int]) -> str:
    return "Waiting for an evaluation: {:,} of {:,} games have ended".format(*games)


def status(progress: Progress) -> str:
    score = "-" if progress.mean_score_100 is None else format_score(progress.mean_score_100)
    left = "-" if progress.seconds_left is None else clock(progress.seconds_left)
    return (
        f"{progress.fraction_done:4.0%}  {progress.steps:,} steps  "
        f"{progress.steps_per_second:,.0f}/s  {left} left  mean score {score}"
    )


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
