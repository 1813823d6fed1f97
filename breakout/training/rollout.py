"""A few steps of experience, and the batches to learn from that they become."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from breakout.agent.decision import Decision
from breakout.config import Settings
from breakout.games.batch import Step
from breakout.games.spec import Array
from breakout.learning.returns import lambda_returns


class Transition(NamedTuple):
    """One step of N games."""

    frames: Array
    memory: Array
    decision: Decision
    step: Step
    cutoff_values: Array  # (N,) the value of where a truncated game stood; 0 for the others


class Batch(NamedTuple):
    """T steps of N games. All but `memory` are flattened to T * N rows, a step at a time."""

    frames: Array
    memory: Array  # (T, N, memory size)
    actions: Array
    returns: Array
    advantages: Array
    acting_log_probabilities: Array


def episode_ended(step: Step, settings: Settings) -> Array:
    """(N,) where the return stops. An episode is a life or a whole game."""
    ended: Array = step.game_over | step.truncated | (step.life_lost & settings.life_terminal)
    return ended


@dataclass
class Rollout:
    transitions: list[Transition]
    last_values: Array  # (N,) of the state after the last step

    def batches(self, settings: Settings) -> list[Batch]:
        """Each step goes into exactly one of `settings.minibatches` batches."""
        steps = [transition.step for transition in self.transitions]
        values = np.stack([transition.decision.values for transition in self.transitions])
        last_values = self.last_values
        cutoff_values = np.stack([transition.cutoff_values for transition in self.transitions])
        if settings.life_terminal:
            cutoff_values[np.stack([step.life_lost for step in steps])] = 0
        if settings.as_printed:
            last_values = values[-1]  # Erratum 2: one state too early.
            cutoff_values[:] = 0  # Erratum 3: the step limit counts as the end of the game.
        returns = lambda_returns(
            rewards=np.sign([step.rewards for step in steps]),
            values=values,
            last_values=last_values,
            ended=np.stack([episode_ended(step, settings) for step in steps]),
            cutoff_values=cutoff_values,
            discount=settings.discount,
            gae_lambda=settings.gae_lambda,
        )
        parts = [slice(i, None, settings.minibatches) for i in range(settings.minibatches)]
        if settings.recipe.recurrent:  # An LSTM needs each game's steps in a row.
            shares = [(slice(None), part) for part in parts]
        else:  # Neighbouring steps look alike, so deal them out like cards.
            shares = [(part, slice(None)) for part in parts[: len(steps)]]
        return [self._batch(times, games, returns, returns - values) for times, games in shares]

    def _batch(self, times: slice, games: slice, returns: Array, advantages: Array) -> Batch:
        chosen = self.transitions[times]
        actions = np.concatenate([t.step.actions[games] for t in chosen]).astype(np.int32)
        log_policy = np.concatenate([t.decision.log_policy[games] for t in chosen])
        return Batch(
            frames=np.concatenate([t.frames[games] for t in chosen]),
            memory=np.stack([t.memory[games] for t in chosen]),
            actions=actions,
            returns=returns[times, games].ravel(),
            advantages=advantages[times, games].ravel(),
            acting_log_probabilities=log_policy[np.arange(len(actions)), actions],
        )
