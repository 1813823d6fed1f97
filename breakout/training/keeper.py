"""What a run keeps: checkpoints, the latest agent, and the best, which evaluations choose."""

import contextlib
import threading
from concurrent.futures import CancelledError, Future

from breakout.agent.agent import Agent
from breakout.agent.keras_file import read_description
from breakout.config import Settings
from breakout.errors import InputError, RunError
from breakout.playback.evaluation import evaluate_under
from breakout.playback.rules import Rules
from breakout.reports.events import Assessment, Progress
from breakout.threads import in_background
from breakout.training.checkpoint import Checkpoint, write_checkpoint
from breakout.training.pool import describe
from breakout.training.run_folder import RunFolder
from breakout.training.shared_model import SharedModel
from breakout.training.state import RunState

CLIP_STEPS = 900  # A minute of play.


class Keeper:
    def __init__(
        self, settings: Settings, folder: RunFolder, model: SharedModel, state: RunState
    ) -> None:
        self._settings, self._folder, self._model, self._state = settings, folder, model, state
        # Copies, so that saving and evaluating never hold the model lock.
        self._saved = model.agent.copy()
        self._assessed = model.agent.copy() if settings.eval_every else None
        self._assessing: Future[Assessment] | None = None
        self._recall_best()

    def save_checkpoint(self) -> None:
        weights, optimizer_state = self._model.export()
        spec, optimizer = self._saved.spec, self._settings.optimizer
        checkpoint = Checkpoint(self._state, spec, weights, optimizer, optimizer_state)
        write_checkpoint(self._folder.checkpoints, checkpoint)
        self._saved.set_weights(weights)

    def save(self, progress: Progress) -> None:
        state, score = self._state, progress.mean_score_100
        # Until there is an evaluation to go by, the training score chooses the best.
        is_best = not state.evaluated_at and (state.best_score is None or self._beats_best(score))
        if is_best:
            state.best_score = score
        self.save_checkpoint()
        self._saved.save(self._folder.model, state.steps, score)
        if is_best:
            self._saved.save(self._folder.best, state.steps, score)

    @property
    def assessing(self) -> bool:
        return self._assessing is not None

    def assess_if_due(self, abort: threading.Event, finished: bool = False) -> None:
        """Start an evaluation in the background: at each interval, and of the final weights."""
        agent, every, state = self._assessed, self._settings.eval_every, self._state
        if agent is None or self.assessing:
            return
        steps = state.steps
        wanted = steps >= every or self._settings.eval_video or self._settings.milestones
        last = finished and wanted and steps > state.evaluated_at
        if last or steps // every > state.evaluated_at // every:
            agent.set_weights(self._model.export()[0])
            self._assessing = in_background("evaluation", lambda: self._assess(agent, steps, abort))

    def finished_assessment(self) -> Assessment | None:
        if not (self._assessed and self._assessing and self._assessing.done()):
            return None
        future, self._assessing = self._assessing, None
        if error := future.exception():
            raise RunError(f"An evaluation failed: {describe(error)}") from error
        result = future.result()
        if not self._state.evaluated_at or self._beats_best(result.mean):
            self._assessed.save(self._folder.best, result.steps, result.mean)
            self._state.best_score = result.mean
        if self._settings.milestones:
            path = self._folder.path / "milestones" / f"step-{result.steps}.keras"
            self._assessed.save(path, result.steps, result.mean)
        self._state.evaluated_at = result.steps
        return result

    def wait_for_assessment(self, seconds: float) -> None:
        if self._assessing:
            with contextlib.suppress(TimeoutError):
                self._assessing.exception(seconds)

    def _assess(self, agent: Agent, steps: int, abort: threading.Event) -> Assessment:
        def stop_with_the_run() -> None:
            if abort.is_set():
                raise CancelledError

        seed, idle_steps = self._settings.seed, self._settings.idle_steps
        rules = Rules(self._settings.eval_episodes, seed, idle_steps=idle_steps)
        result = evaluate_under(agent, rules, stop_with_the_run)
        if self._settings.eval_video:
            from breakout.playback.player import pictures
            from breakout.playback.video import write_video

            clip = pictures(
                agent, Rules(1, seed, max_steps=CLIP_STEPS), before_step=stop_with_the_run
            )
            write_video(clip, self._folder.path / "clips" / f"step-{steps}.mp4")
        episodes = len(result.scores)
        return Assessment(steps, result.mean, result.median, result.max, episodes, result.truncated)

    def _beats_best(self, score: float | None) -> bool:
        best = self._state.best_score
        return score is not None and (best is None or score > best)

    def _recall_best(self) -> None:
        """A kill can leave `best.keras` newer than the checkpoint, so trust the file's score."""
        try:
            self._state.best_score = read_description(self._folder.best).score
        except InputError:
            self._state.best_score = None
