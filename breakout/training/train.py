"""One launch of a run: build, start the workers, supervise, and save whatever happens."""

import functools
import queue
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from breakout import speed
from breakout.errors import DivergedError, InputError, Interrupted, RunError
from breakout.machine import code_version, usable_cpus
from breakout.reports.csv_logs import CsvLogs
from breakout.reports.events import Callback, Listener, Progress
from breakout.reports.tensorboard import TensorBoard
from breakout.speed.turns import Turns
from breakout.threads import Team
from breakout.training.build import Parts
from breakout.training.counters import Counters
from breakout.training.evaluator import Evaluator
from breakout.training.first_agent import first_agent
from breakout.training.plan import Plan
from breakout.training.saver import Saver
from breakout.training.setup import Setup, action_random
from breakout.training.worker_run import LockTimes, WorkerRun

if TYPE_CHECKING:
    from breakout.training.cluster.driver import Driver

T = TypeVar("T")
TICK_SECONDS = 0.2
GRACE_SECONDS = 1.5  # For workers to finish a step once told to stop.


class Trainer:
    def __init__(
        self,
        plan: Plan,
        setup: Setup,
        driver: "Driver | None",
        console: Listener,
        callback: Callback | None,
    ) -> None:
        """Builds every model and trace. It writes no file, so it may be abandoned half-way."""
        self.settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._listeners, self._callback, self._driver = [console], callback, driver
        self.counters = Counters(self.settings, self._state)
        self._warnings: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.warn = self._warnings.put  # From any thread.
        self._signal: int | None = None
        self.has_saved = False

        self.agent = first_agent(plan, setup)
        # A Ray actor may act on the weights that it is sent, so it gets no forecast.
        self.parts = Parts(
            self.settings, self.agent, plan.code, 1 if driver else self.settings.threads
        )
        self.saver = Saver(plan, self.agent, self.parts)
        self._evaluator = Evaluator(plan, self.agent, self.saver)
        self._jobs = driver.jobs(self) if driver else self._thread_jobs(setup)

    def _thread_jobs(self, setup: Setup) -> dict[str, Callable[[], None]]:
        settings, jobs = self.settings, dict[str, Callable[[], None]]()
        takes_turns = speed.ENABLED and "many_games" not in settings.variants
        turns, chapter = (
            Turns(usable_cpus()) if takes_turns else None,
            "textbook" in settings.variants,
        )
        for index in range(settings.threads):
            random = action_random(settings, self._state.launches, index)
            worker = self.parts.worker(setup.result(index)[0], random)
            run = WorkerRun(
                worker, self.counters, functools.partial(self.counters.add, index), chapter, turns
            )
            jobs[f"worker {index}"] = run.work
        return jobs

    def interrupt(self, signal_number: int) -> None:
        """Ask for an orderly stop. Safe to call from a signal handler."""
        self._signal = signal_number

    def run(self) -> Progress:
        self._follow_folder()
        graph = self.parts.gradients.concrete.graph.as_graph_def().SerializeToString()
        self._listeners.append(CsvLogs(self._folder, self.settings.game, self._state.steps))
        self._listeners.append(TensorBoard(self._folder, self.settings, self._state, graph))
        self._state.launches += 1
        if (code := code_version()) not in self._state.trained_with:
            self._state.trained_with.append(code)
        self._store(self.saver.save_start)
        self._lock_times = LockTimes(self.parts.shared, len(self._jobs))

        workers = Team(self.settings.stall_seconds)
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
        return progress

    def _supervise(self, workers: Team) -> Exception | None:
        """Until the budget is spent, something fails, or someone asks for a stop."""
        saved_at = time.monotonic()
        while not self._signal:
            finished = workers.wait(TICK_SECONDS)
            progress = self._announce()
            try:
                workers.check()
                if evaluation := self._store(self._evaluator.collect):
                    self._tell("on_evaluation", evaluation)
                answer = self._callback(progress) if self._callback else None
            except Exception as error:
                return error
            if answer is not None and not answer:
                break
            self._store(
                functools.partial(self._evaluator.start_if_due, progress.fraction_done, finished)
            )
            if finished and not self._evaluator.running:
                break
            if finished:
                self._evaluator.team.wait(TICK_SECONDS)
            if time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                saved_at = time.monotonic()
                self._store(self._save)
        return None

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
        lock_shares = self._lock_times.take_shares()
        for news in self.counters.collect(lock_shares):
            self._tell("on_point" if isinstance(news, Progress) else "on_episode", news)
        progress = self.counters.progress(lock_shares)
        self.saver.best.note_training_score(progress.mean_score_100)
        self._tell("on_progress", progress)
        return progress

    def _save(self) -> Progress:
        progress = self._announce()
        self._tell("on_checkpoint", progress)
        self.saver.save(progress.mean_score_100)
        fields = ("steps", "seconds", "steps_per_second", "mean_score_100")
        self._folder.write_summary(
            **{name: getattr(progress, name) for name in fields},
            episodes=self._state.episodes,
            fingerprint=self._state.fingerprint,
            best_score=self._state.best_score,
            initial_learning_rate=self.settings.initial_rate,
            threads=0 if self._driver else len(self._jobs),
            actors=len(self._jobs) if self._driver else 0,
            trained_with=self._state.trained_with,
        )
        self.has_saved = True
        return progress

    def _tell(self, event: str, news: object) -> None:
        for listener in self._listeners:
            getattr(listener, event)(news)
