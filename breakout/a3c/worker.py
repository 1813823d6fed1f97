"""The A3C worker: play a few steps, learn from them, and repeat. Each thread runs one.

The default replaces `stops_at` and `values` by those of `variants/many_games.py`. To train with
the ones here: `--preset paper`.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from breakout.a3c.learner import Learner, Terms
from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Rollout
from breakout.a3c.shared_model import SharedModel
from breakout.games.batch import Episodes, Step
from breakout.games.spec import Array, States
from breakout.runtime import tf


class Run(Protocol):
    """S3: the global shared counter T of steps. `report` adds a rollout's steps to it."""

    def keep_going(self) -> bool: ...
    def learning_rate(self) -> float: ...
    def report(self, rollout: Rollout, terms: list[Terms]) -> None: ...


class Transition(NamedTuple):
    states: States
    outputs: Outputs
    step: Step


@dataclass
class Worker:
    games: Episodes  # They clip their own rewards, as in the paper.
    shared: SharedModel
    learner: Learner
    t_max: int
    random: np.random.Generator

    def work(self, run: Run) -> None:
        while run.keep_going():  # S3: repeat ... until T > T_max
            rollout = self.play()
            run.report(rollout, self.learn(rollout, run.learning_rate()))

    def learn(self, rollout: Rollout, rate: float) -> list[Terms]:
        all_terms = []
        for batch in self.learner.make_batches(rollout):  # The paper makes one.
            # S3: synchronize theta' = theta. The paper copies the weights before it plays.
            weights = self.shared.snapshot()
            # This is slow and holds no lock. Others update meanwhile: A3C is asynchronous.
            gradients, terms = self.learner.gradients(weights, batch)
            self.shared.apply(gradients, rate)  # S3: perform asynchronous update of theta
            all_terms.append(terms)
        return all_terms

    def play(self) -> Rollout:
        # S3: repeat ... until terminal s_t or t - t_start == t_max
        transitions = [self.act(self.games.states())]  # S3: get state s_t
        while len(transitions) < self.t_max and not self.stops_at(transitions[-1].step):
            transitions.append(self.act(self.games.states()))

        values, next_values = self.values(transitions)
        steps = [transition.step for transition in transitions]
        return Rollout(
            states=tf.nest.map_structure(_stack, *(t.states for t in transitions)),
            policies=tf.nest.map_structure(_stack, *(t.outputs.policy for t in transitions)),
            actions=np.stack([step.actions for step in steps]),
            rewards=np.stack([step.rewards for step in steps]),
            values=values,
            # A game that was only cut off (truncated) would have gone on, so it keeps its value.
            next_values=np.where([step.terminated for step in steps], 0, next_values),
            ended=np.stack([step.terminated | step.truncated for step in steps]),
        )

    def act(self, states: States) -> Transition:
        outputs = self.shared.decide(states)
        actions = outputs.policy.sample(self.random)  # S3: perform a_t according to pi(a_t | s_t)
        step = self.games.step(actions)  # S3: receive reward r_t and new state s_t+1
        return Transition(states, outputs, step)

    def stops_at(self, step: Step) -> bool:
        """This and `values` are for one game. `variants/many_games.py` replaces both."""
        return bool(step.terminated | step.truncated)

    def values(self, transitions: list[Transition]) -> tuple[Array, Array]:
        """V of the state before each step, and of the state after it.

        Other threads changed the critic while we played. So ask about all the states at once,
        and one set of weights answers for all.
        """
        states = [*(t.states for t in transitions), transitions[-1].step.next_states]
        together = tf.nest.map_structure(lambda *rows: np.concatenate(rows), *states)
        values = self.shared.decide(together).values[:, None]  # N is 1.
        return values[:-1], values[1:]


def _stack(*arrays: Array) -> Array:
    """`map_structure` applies this to each array inside a dictionary or a distribution."""
    return np.stack(arrays)
