"""Evaluations during a run, in the background and on a copy of the agent."""

import tempfile
from concurrent.futures import Future
from pathlib import Path

from breakout.agent import Agent
from breakout.playback.evaluation import evaluate_under
from breakout.playback.player import pictures
from breakout.playback.rules import Rules
from breakout.playback.video import write_video
from breakout.reports.events import EvaluationSummary
from breakout.threads import Team
from breakout.training.plan import Plan
from breakout.training.saver import Saver

CLIP_STEPS = 900  # A minute of play.


class Evaluator:
    def __init__(self, plan: Plan, agent: Agent, saver: Saver) -> None:
        self._settings, self._state = plan.settings, plan.state
        self._saver, self.team = saver, Team(plan.settings.stall_seconds)
        self.running: Future[tuple[EvaluationSummary, bytes]] | None = None
        if self._settings.eval_every:
            self._agent = agent.copy().traced()

    def start_if_due(self, finished: bool) -> None:
        """At each interval, and for the final weights."""
        every, steps, last = self._settings.eval_every, self._state.steps, self._state.evaluated_at
        if not every or self.running:
            return
        wanted = steps >= every or self._settings.eval_video or self._settings.milestones
        if (finished and wanted and steps > last) or steps // every > last // every:
            self._agent.set_weights(self._saver.weights())
            self.running = self.team.start("The evaluation", lambda: self._evaluate(steps))

    def collect(self) -> EvaluationSummary | None:
        """The result of an evaluation that has ended, once its agent is saved."""
        self.team.check()
        if not (self.running and self.running.done()):
            return None
        result, clip = self.team.result(self.running)
        self._saver.save_evaluated(self._agent, result, clip)
        self.running = None
        return result

    def _evaluate(self, steps: int) -> tuple[EvaluationSummary, bytes]:
        settings = self._settings
        rules = Rules(settings.eval_episodes, settings.seed, idle_steps=settings.idle_steps)
        result = evaluate_under(self._agent, rules, settings.stall_seconds)
        clip = b""
        if settings.eval_video:
            rules = Rules(1, settings.seed, max_steps=CLIP_STEPS)
            frames = pictures(self._agent, rules)
            with tempfile.TemporaryDirectory() as scratch:  # Only the supervisor writes to the run.
                path, rate = Path(scratch, "clip.mp4"), self._agent.spec.steps_per_second
                clip = write_video(frames, path, rate).read_bytes()
        scores = result.mean, result.median, result.max
        return EvaluationSummary(steps, *scores, len(result.scores), result.truncated), clip
