"""Starts the workers and watches them until the run ends, and saves it whatever happens."""

import functools
import queue
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from breakout.agent import Agent
from breakout.errors import DivergedError, InputError, Interrupted, RunError
from breakout.games.spec import Array
from breakout.machine import code_version
from breakout.playback.player import pictures
from breakout.reports.events import Listener, Progress
from breakout.reports.logs import CsvLogs
from breakout.reports.tensorboard import TensorBoard
from breakout.settings.rules import Rules
from breakout.threads import Team, in_background, interruptibly
from breakout.training.build_learner import Parts
from breakout.training.evaluator import Evaluator
from breakout.training.plan import Plan
from breakout.training.progress import Counters
from breakout.training.saving import Saver

T = TypeVar("T")
TICK_SECONDS = 0.2
LONG_GAME_STEPS = 1000
GRACE_SECONDS = 1.5  # For workers to finish a step once told to stop.


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        agent: Agent,
        parts: Parts,
        jobs: dict[str, Callable[[], None]],
        counters: Counters,
        saver: Saver,
        evaluator: Evaluator,
        console: Listener,
        warnings: queue.SimpleQueue[str],
        may_never_end: bool,
    ) -> None:
        """Each of the `jobs` gets a thread. Any thread may add to the `warnings`."""
        self._settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._options, self._parts, self._jobs = plan.options, parts, jobs
        self._counters, self._saver, self._evaluator = counters, saver, evaluator
        self._listeners, self._warnings = [console], warnings
        self._viewer = agent.copy().traced() if plan.options.watch else None
        self._may_never_end = self._awaits_first_game = may_never_end
        self._signal: int | None = None
        self.has_saved = False

    def interrupt(self, signal_number: int) -> None:
        """Ask for an orderly stop. Safe to call from a signal handler."""
        self._signal = signal_number

    def run(self) -> Progress:
        return self._train_beside_window(self._viewer) if self._viewer else self._train()

    def put_in_context(self) -> None:
        """Say what the final score is worth, for those who listen."""
        if (console := self._listeners[0]).wants_yardsticks:
            console.on_yardsticks(*self._evaluator.yardsticks())

    def _train(self) -> Progress:
        self._follow_folder()
        graph = self._parts.gradients.concrete.graph.as_graph_def().SerializeToString()
        self._listeners.append(CsvLogs(self._folder, self._settings.game, self._state.steps))
        self._listeners.append(TensorBoard(self._folder, self._settings, self._state, graph))
        self._state.launches += 1
        if (code := code_version()) not in self._state.trained_with:
            self._state.trained_with.append(code)
        self._store(self._saver.save_start)

        workers = Team(self._settings.stall_seconds)
        try:
            for name, job in self._jobs.items():
                workers.start(name, job)
            failure = self._supervise(workers)
        finally:
            workers.stop()
            self._evaluator.team.stop()
        workers.wait(GRACE_SECONDS)
        self._evaluator.team.wait(GRACE_SECONDS / 3)
        if isinstance(failure, DivergedError):
            raise failure  # The last checkpoint is sound, and these weights may not be.
        progress = self._store(self._save)
        if failure:
            raise failure
        if self._signal:
            raise Interrupted(self._signal)
        self._warn_if_stuck()
        return progress

    def _warn_if_stuck(self) -> None:
        """An agent that never finds the goal may still beat random play, by avoiding all costs."""
        cap, lengths = self._settings.max_game_steps, self._state.recent_lengths
        if self._may_never_end and 2 * lengths.count(cap) > len(lengths) and cap >= LONG_GAME_STEPS:
            self._tell(
                "on_warning",
                f"Most of the latest games never ended, and were cut off at {cap:,} steps. "
                "If the task has a goal, this agent does not reach it: try another --seed.",
            )

    def _supervise(self, workers: Team) -> Exception | None:
        """Until the budget is spent, something fails, or someone asks for a stop."""
        saved_at, finished = time.monotonic(), False
        while not self._signal:
            if self._evaluator.running and (finished or self._evaluator.awaited.is_set()):
                self._tell("on_waiting", self._evaluator.games)
                self._evaluator.team.wait(TICK_SECONDS)
                if self._evaluator.running.done():
                    self._evaluator.awaited.clear()
            else:
                self._nap(workers)
            finished = workers.wait(0)
            progress = self._announce()
            try:
                workers.check()
                if evaluation := self._store(self._evaluator.collect):
                    self._tell("on_evaluation", evaluation)
                answer = self._options.callback(progress) if self._options.callback else None
            except Exception as error:
                return error
            if answer is not None and not answer:
                break
            self._store(
                functools.partial(self._evaluator.start_if_due, progress.fraction_done, finished)
            )
            if finished and not self._evaluator.running:
                break
            if time.monotonic() - saved_at >= self._settings.checkpoint_seconds:
                saved_at = time.monotonic()
                self._store(self._save)
        return None

    def _nap(self, workers: Team) -> None:
        """For a tick, or until the workers have ended or one of them wants an evaluation."""
        for _ in range(10):
            if workers.wait(TICK_SECONDS / 10) or self._evaluator.awaited.is_set():
                return

    def _train_beside_window(self, viewer: Agent) -> Progress:
        """Some systems allow windows only on the main thread, so supervision moves off it."""
        from breakout.playback.window import Window  # noqa: PLC0415 - it loads pygame.

        def games() -> Iterator[Array]:
            rules = Rules(10**6, self._settings.seed, idle_steps=self._settings.idle_steps)
            for picture in pictures(viewer, rules):
                yield picture
                viewer.set_weights(self._saver.weights())

        training = in_background("supervisor", self._train)
        try:
            Window(viewer.spec.steps_per_second).show(games(), lambda: not training.done())
        except Exception as error:  # A run is worth more than its window.
            self._warnings.put(f"The window failed ({error}). Training goes on.")
        return interruptibly(training.result)

    def _store(self, write: Callable[[], T]) -> T:
        """Write to the run's folder, and again if someone moved that just then."""
        try:
            return write()
        except (RunError, InputError):
            if not self._follow_folder():
                raise
            return write()

    def _follow_folder(self) -> bool:
        if news := self._folder.follow():
            self._tell("on_warning", news)
        return bool(news)

    def _announce(self) -> Progress:
        self._follow_folder()
        while not self._warnings.empty():
            self._tell("on_warning", self._warnings.get())
        lock_shares = self._parts.lock_times.take_shares(len(self._jobs))
        for news in self._counters.collect(lock_shares):
            self._tell("on_point" if isinstance(news, Progress) else "on_episode", news)
        progress = self._counters.progress(lock_shares)
        steps_each = progress.steps / (len(self._jobs) * self._settings.envs_per_thread)
        if self._awaits_first_game and steps_each >= LONG_GAME_STEPS and not self._state.episodes:
            self._awaits_first_game = False  # Once is enough.
            self._tell(
                "on_warning",
                f"No game has ended in {steps_each:,.0f} steps, and each may last "
                f"{self._settings.max_game_steps:,}. If yours never end, give a lower "
                "--max-game-steps, or there will be no score, and evaluating will take long.",
            )
        self._saver.best.note_training_score(progress.mean_score_100)
        self._tell("on_progress", progress)
        return progress

    def _save(self) -> Progress:
        progress = self._announce()
        self._tell("on_checkpoint", progress)
        threads, actors = (0, len(self._jobs)) if self._options.ray else (len(self._jobs), 0)
        self._saver.save(progress, threads, actors)
        self.has_saved = True
        return progress

    def _tell(self, event: str, news: object) -> None:
        for listener in self._listeners:
            getattr(listener, event)(news)
