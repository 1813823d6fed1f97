"""The A3C worker: play a few steps, learn from them, and repeat. Every preset runs this loop."""

from typing import Protocol

import numpy as np

from breakout.a3c.actor_critic import sample_actions
from breakout.a3c.learner import Learner, Metrics
from breakout.a3c.rollout import Rollout, Transition, episode_ended
from breakout.a3c.shared_model import SharedModel
from breakout.games.batch import Games
from breakout.settings import Settings


class Run(Protocol):
    """What a worker needs to know about the run that it is part of."""

    def keep_going(self) -> bool: ...
    def aborted(self) -> bool: ...
    def learning_rate(self) -> float: ...
    def report(self, rollout: Rollout, metrics: list[Metrics]) -> None: ...


class Worker:
    def __init__(
        self,
        games: Games,
        model: SharedModel,
        learner: Learner,
        settings: Settings,
        random: np.random.Generator,
    ) -> None:
        self.games, self.model, self.learner = games, model, learner
        self.settings, self.random = settings, random
        self.memory = model.network.blank_memory(games.count)

    def work(self, run: Run) -> None:
        while run.keep_going():
            acting_version = self.model.version
            rollout = self.play(run)
            if rollout is None:
                return
            metrics = self.learn(rollout, run.learning_rate())
            run.report(rollout, [*metrics, {"policy_lag": self.model.version - acting_version}])

    def play(self, run: Run) -> Rollout | None:
        """Play up to `t_max` steps of every game. Returns None if the run is aborted."""
        transitions, one_game = [], self.settings.recipe.one_game
        for _ in range(self.settings.t_max):
            if run.aborted():
                return None
            frames, memory = self.games.frames, self.memory
            decision = self.model.decide(frames, memory)  # Under the lock.
            step = self.games.step(sample_actions(decision.log_policy, self.random))
            self.memory = self.model.network.remember(decision.state, step.actions, step.rewards)

            # A game that we cut off did not really end, so ask the critic what was still to come.
            cutoff_values = np.zeros(self.games.count, np.float32)
            if step.truncated.any():
                at_cutoff = self.model.decide(step.frames_at_cutoff, self.memory)
                cutoff_values[step.truncated] = at_cutoff.values[step.truncated]
            self.memory[step.game_over | step.truncated] = 0

            transitions.append(Transition(frames, memory, decision, step, cutoff_values))
            if one_game and episode_ended(step, self.settings):
                break
        return self.value(transitions)

    def value(self, transitions: list[Transition]) -> Rollout:
        """Add the critic's value of each state, and of the one after the last."""
        if not self.settings.recipe.one_game:
            last_values = self.model.decide(self.games.frames, self.memory).values
            values = np.stack([*(t.decision.values for t in transitions), last_values])
            return Rollout(transitions, values, np.stack([t.cutoff_values for t in transitions]))
        # Other threads moved the critic while we played, and its drift would drown the advantages.
        # So ask again, about every state at once: one set of weights answers.
        states = [*(t.frames for t in transitions), transitions[-1].step.frames_at_cutoff]
        values = self.model.values(np.concatenate(states))[:, None]
        return Rollout(transitions, values, values[1:] * [t.step.truncated for t in transitions])

    def learn(self, rollout: Rollout, rate: float) -> list[Metrics]:
        """Update the shared model from a rollout. Returns each update's metrics, for the logs."""
        all_metrics = []
        for batch in rollout.batches(self.settings):
            for phase in range(len(self.learner.phases)):
                weights, version = self.model.snapshot()
                # The slow part. It holds no lock, so the other workers carry on.
                gradients, metrics = self.learner.gradients(phase, weights, batch)
                metrics |= self.model.apply(phase, gradients, rate, version)  # Under the lock.
                all_metrics.append(metrics)
        return all_metrics
