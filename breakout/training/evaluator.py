"""Evaluations during a run, on a copy of the agent and in a thread of their own."""

import tempfile
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from breakout.agent import Agent
from breakout.games.batch import Games
from breakout.playback.evaluation import evaluate_under, yardsticks
from breakout.playback.player import pictures
from breakout.playback.video import write_video
from breakout.reports.events import EvaluationSummary
from breakout.settings.rules import Rules
from breakout.storage.agent_spec import Weights, all_equal
from breakout.storage.files import output_path, write_atomically
from breakout.threads import Team, sign_of_life
from breakout.training.plan import Plan
from breakout.training.progress import Counters
from breakout.training.saving import Saver

CLIP_STEPS = 900  # A minute of play.
# By default:
EVALUATIONS_PER_RUN, MAX_STEPS_BETWEEN = 10, 1_000_000
TRAINING_PER_EVALUATION = 5  # At least, in steps.
GAMES, STEPS = 10, 2000  # At least so many of both, so short games are played by the thousand.
LAST_GAMES, LAST_STEPS = 30, 15_000  # This one is the run's reported score.


class Evaluator:
    def __init__(self, plan: Plan, agent: Agent, saver: Saver, counters: Counters) -> None:
        self._settings, self._state, self._folder = plan.settings, plan.state, plan.folder
        self._game, self._saver, self._counters = plan.game, saver, counters
        self._last = plan.state.evaluated_at  # Unlike that, it moves as soon as the games end.
        self._played = 0  # Steps, in the last evaluation.
        self.team = Team(plan.settings.stall_seconds)
        self.running: Future[tuple[EvaluationSummary, float | None, bytes]] | None = None
        self.games = 0, 0  # How many of the running evaluation's have ended, and of how many.
        self.awaited = threading.Event()  # A worker has paused for one.
        settings = plan.settings
        self._rules = Rules(
            GAMES,
            settings.seed,
            max_steps=settings.max_game_steps,
            idle_steps=settings.idle_steps,
            picks_best=True,
            min_steps=STEPS,
        )
        if settings.eval_every != 0:
            self._agent = agent.copy().traced()

    def is_due(self, steps: int, fraction_done: float) -> bool:
        """At each interval. The final weights are evaluated in any case."""
        if (every := self._settings.eval_every) == 0 or steps == self._last or fraction_done == 1:
            return False
        if every:
            return steps // every > self._last // every
        share = min(steps / fraction_done / EVALUATIONS_PER_RUN, MAX_STEPS_BETWEEN)
        least = max(
            TRAINING_PER_EVALUATION * self._played, self._game.kind.steps_between_evaluations
        )
        is_time = steps - self._last >= max(share, least)
        return is_time and self._counters.a_game_has_ended  # Or it might take for ever.

    def start_if_due(self, fraction_done: float, finished: bool) -> None:
        settings, steps, rules = self._settings, self._state.steps, self._rules
        is_last = finished and settings.eval_every != 0 and steps != self._last
        if self.running or not (is_last or self.is_due(steps, fraction_done)):
            return
        if settings.eval_episodes:
            rules = replace(rules, episodes=settings.eval_episodes, min_steps=0)
        elif is_last:
            rules = replace(rules, episodes=LAST_GAMES, min_steps=LAST_STEPS)
        self._agent.set_weights(weights := self._saver.weights())
        has_more_games = is_last and not settings.eval_episodes
        rival = self._saver.best.begin_evaluation(self._agent, score_again=has_more_games)
        self.games = 0, rules.episodes
        self.running = self.team.start(
            "The evaluation", lambda: self._evaluate(steps, rules, weights, rival)
        )

    def yardsticks(self) -> tuple[float | None, float | None]:
        return yardsticks(self._game, self._rules, self._settings.stall_seconds)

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
        self, steps: int, rules: Rules, weights: Weights, rival: Weights | None
    ) -> tuple[EvaluationSummary, float | None, bytes]:
        """A `rival` plays the same games, so that like is compared with like."""
        agent, patience, rivals_score, clip = self._agent, self._settings.stall_seconds, None, b""
        result = evaluate_under(agent, rules, patience, self._note_games)
        if rival and not all_equal(rival, weights):
            agent.set_weights(rival)
            same = replace(rules, episodes=len(result.scores), min_steps=0)
            rivals_score = evaluate_under(agent, same, patience, self._note_games).mean
            agent.set_weights(weights)
        if self._settings.eval_video:
            one_clip = replace(rules, episodes=1, max_steps=min(rules.max_steps, CLIP_STEPS))
            with tempfile.TemporaryDirectory() as scratch:  # Only the supervisor writes to the run.
                path, rate = Path(scratch, "clip.mp4"), agent.spec.steps_per_second
                clip = write_video(pictures(agent, one_clip), path, rate).read_bytes()
        self._last, self._played = steps, sum(result.lengths)
        scores = result.mean, result.median, result.max
        summary = EvaluationSummary(steps, *scores, len(result.scores), result.truncated)
        return summary, rivals_score, clip

    def _note_games(self, ended: int, total: int) -> None:
        self.games = ended, total


class PausingBudget:
    """The run's budget, for a worker that waits out each evaluation.

    Environments in Python cannot run at once anyway, and some may not be open at once.
    """

    def __init__(self, counters: Counters, evaluator: Evaluator, games: Games) -> None:
        self._counters, self._evaluator, self._games = counters, evaluator, games

    def learning_rate(self) -> float:
        return self._counters.learning_rate()

    def keep_going(self) -> bool:
        if self._is_due():
            self._evaluator.awaited.set()
            while self._is_due():
                sign_of_life()
                time.sleep(0.01)
        if self._games.were_taken():
            self._games.restart()
        return self._counters.keep_going()

    def _is_due(self) -> bool:
        return self._evaluator.is_due(self._counters.steps, self._counters.fraction_done())
