"""The A3C worker: play a few steps, learn from them, and repeat. Every preset runs this loop."""

from typing import Protocol

import numpy as np

from breakout.agent.decision import Decision, sample_actions
from breakout.agent.forward import Tensors
from breakout.agent.spec import AgentSpec
from breakout.config import Settings
from breakout.games.batch import Games
from breakout.games.spec import Array
from breakout.training.learner import Learner
from breakout.training.rollout import Rollout, Transition, episode_ended
from breakout.training.rollout_report import Reporter, RolloutReport


class Model(Protocol):
    """`SharedModel` itself, or on a cluster a handle to it."""

    version: int

    def decide(self, frames: Array, memory: Array) -> Decision: ...
    def snapshot(self) -> tuple[Tensors, int]: ...
    def apply(self, phase: int, gradients: Tensors, rate: float, version: int) -> int | None: ...


class Run(Protocol):
    """What a worker needs to know about the run that it is part of."""

    def keep_going(self) -> bool: ...
    def aborted(self) -> bool: ...
    def learning_rate(self) -> float: ...
    def report(self, report: RolloutReport) -> None: ...


class Worker:
    def __init__(
        self,
        games: Games,
        model: Model,
        learner: Learner,
        spec: AgentSpec,
        settings: Settings,
        random: np.random.Generator,
    ) -> None:
        self.games, self.model, self.learner = games, model, learner
        self.spec, self.settings, self.random = spec, settings, random
        self.memory = spec.blank_memory(games.count)
        self.reporter = Reporter(games.count)

    def work(self, run: Run) -> None:
        while run.keep_going():
            acting_version = self.model.version
            rollout = self.play(run)
            if rollout is None:
                return
            figures = self.learn(rollout, run.learning_rate())
            policy_lag = self.model.version - acting_version
            run.report(self.reporter.report(rollout, [*figures, {"policy_lag": policy_lag}]))

    def play(self, run: Run) -> Rollout | None:
        """Play up to `t_max` steps of every game. Returns None if the run is aborted."""
        transitions = []
        ends_with_episode = self.settings.recipe.rollout_ends_with_episode  # One-game presets.
        for _ in range(self.settings.t_max):
            if run.aborted():
                return None
            frames, memory = self.games.frames, self.memory
            decision = self.model.decide(frames, memory)  # Under the lock.
            step = self.games.step(sample_actions(decision.log_policy, self.random))
            self.memory = self.spec.remember(decision.state, step)

            # A game that we cut off did not really end, so ask the critic what was still to come.
            cutoff_values = np.zeros(self.games.count, np.float32)
            if step.truncated.any():
                at_cutoff = self.model.decide(step.frames_at_cutoff, self.memory)
                cutoff_values[step.truncated] = at_cutoff.values[step.truncated]
            self.memory[step.game_over | step.truncated] = 0

            transitions.append(Transition(frames, memory, decision, step, cutoff_values))
            if ends_with_episode and episode_ended(step, self.settings):
                break
        return Rollout(transitions, self.model.decide(self.games.frames, self.memory).values)

    def learn(self, rollout: Rollout, rate: float) -> list[dict[str, float]]:
        """Update the shared model from a rollout. Returns each update's figures, for the logs."""
        all_figures = []
        for batch in rollout.batches(self.settings):
            for phase in range(len(self.learner.phases)):
                weights, version = self.model.snapshot()
                # The slow part. It holds no lock, so the other workers carry on.
                gradients, figures = self.learner.gradients(phase, weights, batch)
                staleness = self.model.apply(phase, gradients, rate, version)  # Under the lock.
                all_figures.append(figures | self.reporter.describe(batch, staleness))
        return all_figures
