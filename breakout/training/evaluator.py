"""Evaluations during a run, in the background and on a copy of the agent."""

import tempfile
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from breakout.agent import Agent
from breakout.playback.evaluation import evaluate_under
from breakout.playback.player import pictures
from breakout.playback.video import write_video
from breakout.reports.events import EvaluationSummary
from breakout.settings.rules import Rules
from breakout.storage.agent_spec import Weights, all_equal
from breakout.storage.files import output_path, write_atomically
from breakout.threads import Team
from breakout.training.plan import Plan
from breakout.training.saver import Saver

CLIP_STEPS = 900  # A minute of play.
EVALUATIONS_PER_RUN, MAX_STEPS_BETWEEN = 10, 1_000_000  # By default.


class Evaluator:
    def __init__(self, plan: Plan, agent: Agent, saver: Saver) -> None:
        self._settings, self._state, self._folder = plan.settings, plan.state, plan.folder
        self._saver, self.team = saver, Team(plan.settings.stall_seconds)
        self.running: Future[tuple[EvaluationSummary, float | None, bytes]] | None = None
        if self._settings.eval_every != 0:
            self._agent = agent.copy().traced()

    def start_if_due(self, fraction_done: float, finished: bool) -> None:
        """At each interval, and for the final weights."""
        every, steps, last = self._settings.eval_every, self._state.steps, self._state.evaluated_at
        if every == 0 or self.running or steps == last:
            return
        if every:
            due = steps // every > last // every
        else:
            share = min(steps / fraction_done / EVALUATIONS_PER_RUN, MAX_STEPS_BETWEEN)
            due = steps - last >= max(share, self._agent.spec.game.kind.steps_between_evaluations)
        if due or finished:
            best, weights = self._saver.best, self._saver.weights()
            self._agent.set_weights(weights)
            rival = best.begin_evaluation(self._agent)
            self.running = self.team.start(
                "The evaluation", lambda: self._evaluate(steps, weights, rival)
            )

    def collect(self) -> EvaluationSummary | None:
        """The result of an evaluation that has ended, once its agent is saved."""
        self.team.check()
        if not (self.running and self.running.done()):
            return None
        result, rivals_score, clip = self.team.result(self.running)
        name, folder = f"step-{result.steps}", self._folder.path
        if clip:
            write_atomically(output_path(folder / f"clips/{name}.mp4", (".mp4",)), clip)
        if self._settings.milestones:
            self._agent.save(folder / f"milestones/{name}.keras", result.steps, result.mean)
        self._saver.best.offer_by_evaluation(self._agent, result.steps, result.mean, rivals_score)
        self._state.evaluated_at, self.running = result.steps, None
        return result

    def _evaluate(
        self, steps: int, weights: Weights, rival: Weights | None
    ) -> tuple[EvaluationSummary, float | None, bytes]:
        """A `rival` plays the same games first, so that like is compared with like."""
        settings, rivals_score, clip = self._settings, None, b""
        rules = Rules(
            settings.eval_episodes,
            settings.seed,
            max_steps=settings.max_game_steps,
            idle_steps=settings.idle_steps,
            choosing=True,
        )
        if rival and not all_equal(rival, weights):
            self._agent.set_weights(rival)
            rivals_score = evaluate_under(self._agent, rules, settings.stall_seconds).mean
        self._agent.set_weights(weights)
        result = evaluate_under(self._agent, rules, settings.stall_seconds)
        if settings.eval_video:
            one_clip = replace(rules, episodes=1, max_steps=min(rules.max_steps, CLIP_STEPS))
            with tempfile.TemporaryDirectory() as scratch:  # Only the supervisor writes to the run.
                path, rate = Path(scratch, "clip.mp4"), self._agent.spec.steps_per_second
                clip = write_video(pictures(self._agent, one_clip), path, rate).read_bytes()
        scores = result.mean, result.median, result.max
        summary = EvaluationSummary(steps, *scores, len(result.scores), result.truncated)
        return summary, rivals_score, clip
