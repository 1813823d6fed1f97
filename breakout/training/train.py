"""One launch of a run: build, start the workers, supervise, and save whatever happens."""

import contextlib
import functools
import queue
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from breakout.a3c.lookahead import updates_ahead
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.synchronous import SynchronousModel
from breakout.a3c.worker import Worker
from breakout.errors import DivergedError, InputError, Interrupted, RunError
from breakout.machine import code_version, usable_cpus
from breakout.reports.csv_logs import CsvLogs
from breakout.reports.events import Callback, Listener, Progress
from breakout.reports.tensorboard import TensorBoard
from breakout.threads import in_background
from breakout.training.build import first_agent, ready_learner
from breakout.training.counters import Counters
from breakout.training.evaluator import Evaluator
from breakout.training.plan import Plan
from breakout.training.pool import Job, Pool, RunHandle, Turns
from breakout.training.saver import Saver
from breakout.training.setup import Setup, action_random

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
        self._counters = Counters(self.settings, self._state)
        self._warnings: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.warn = self._warnings.put  # From any thread.
        self._signal: int | None = None
        self.has_saved = False

        self.agent = first_agent(plan, setup)
        self.settings = replace(self.settings, reward_scale=self.agent.spec.reward_scale)
        # A Ray actor must also play on its one copy of the weights, so it gets no forecast.
        ahead = 0 if driver else updates_ahead(self.settings)
        self.model = (
            SynchronousModel(self.agent.network, self.settings)
            if self.settings.recipe.synchronous
            else SharedModel(self.agent.network, self.settings, ahead)
        )
        compiling = in_background("compiling", self.model.compile_updates)  # It needs no GIL.
        self._learner = ready_learner(self.model, self.settings)
        compiling.result()
        self.saver = Saver(plan, self.agent, self.model)
        self._evaluator = Evaluator(plan, self.agent, self.saver, self._counters.abort)
        self._jobs = driver.jobs(self) if driver else self._thread_jobs(setup)

    def _thread_jobs(self, setup: Setup) -> dict[str, Job]:
        jobs: dict[str, Job] = {}
        for index, games in enumerate(setup.games):
            random = action_random(self.settings, self._state.launches, index)
            worker = Worker(games.result(), self.model, self._learner, self.settings, random)
            jobs[f"worker {index}"] = functools.partial(self._work, worker)
        return jobs

    def _work(self, worker: Worker, run: RunHandle) -> None:
        try:
            worker.work(run)
        finally:
            if isinstance(self.model, SynchronousModel):
                self.model.leave()

    def interrupt(self, signal_number: int) -> None:
        """Ask for an orderly stop. Safe to call from a signal handler."""
        self._signal = signal_number

    def run(self) -> Progress:
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._counters.abort.set)
            self._follow_folder()
            graph = self._learner.phases[0].concrete.graph.as_graph_def().SerializeToString()
            for log in (
                CsvLogs(self._folder, self.settings.game, self._state.steps),
                TensorBoard(self._folder, self.settings, self._state, graph),
            ):
                self._listeners.append(cleanup.enter_context(contextlib.closing(log)))
            self._state.launches += 1
            if (code := code_version()) not in self._state.trained_with:
                self._state.trained_with.append(code)
            self._store(self.saver.save_checkpoint)  # No later launch may play these seeds again.
            self.model.lock.take_shares(1)  # Start-up is not counted.
            takes_turns = self.settings.recipe.one_game and not self._driver
            turns = Turns(usable_cpus()) if takes_turns else None
            pool = Pool(self._jobs, self._counters, self.settings, turns)

            failure = self._supervise(pool)
            self._counters.abort.set()
            pool.wait(GRACE_SECONDS)
            self._evaluator.wait(GRACE_SECONDS / 3)
            if isinstance(failure, DivergedError):
                raise failure  # The last checkpoint is sound, and these weights may not be.
            progress = self._store(self._save)
        if failure:
            raise failure
        if self._signal:
            raise Interrupted(self._signal)
        return progress

    def _supervise(self, pool: Pool) -> Exception | None:
        """Until the budget is spent, something fails, or someone asks for a stop."""
        saved_at = time.monotonic()
        while not self._signal:
            finished = pool.wait(TICK_SECONDS)
            if failure := pool.failure():
                return failure
            progress = self._announce()
            try:
                if evaluation := self._store(self._evaluator.collect):
                    self._tell("on_evaluation", evaluation)
                answer = self._callback(progress) if self._callback else None
            except Exception as error:
                return error
            if answer is not None and not answer:
                break
            self._evaluator.start_if_due(finished)
            if finished and not self._evaluator.running:
                break
            if finished:
                self._evaluator.wait(TICK_SECONDS)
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
        for episode in self._counters.collect():
            self._tell("on_episode", episode)
        progress = self._counters.progress(self.model.lock.take_shares(len(self._jobs)))
        self._tell("on_progress", progress)
        return progress

    def _save(self) -> Progress:
        progress = self._announce()
        self._tell("on_checkpoint", progress)
        self.saver.save(progress.mean_score_100)
        fields = ("steps", "seconds", "steps_per_second", "episodes", "mean_score_100")
        self._folder.write_summary(
            **{name: getattr(progress, name) for name in fields},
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
