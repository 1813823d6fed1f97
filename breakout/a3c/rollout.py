"""A few steps of experience, and the batches to learn from that they become."""

from typing import NamedTuple

import numpy as np

from breakout.a3c.actor_critic import Decision
from breakout.a3c.losses import Targets
from breakout.a3c.returns import lambda_returns
from breakout.games.batch import Step
from breakout.games.spec import Array
from breakout.settings import Settings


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
    targets: Targets


def episode_ended(step: Step, settings: Settings) -> Array:
    """(N,) where the return stops. An episode is a life or a whole game."""
    ended: Array = step.game_over | step.truncated | (step.life_lost & settings.life_terminal)
    return ended


class Rollout(NamedTuple):
    transitions: list[Transition]
    values: Array  # (T + 1, N) of the state before each step, and of the one after the last
    cutoff_values: Array  # (T, N)

    def batches(self, settings: Settings) -> list[Batch]:
        """Each step goes into exactly one of `settings.minibatches` batches."""
        steps = [transition.step for transition in self.transitions]
        rewards = np.stack([step.rewards for step in steps])
        rewards = np.clip(rewards, -1, 1) if settings.reward_clip else rewards
        died = np.stack([step.life_lost & settings.life_terminal for step in steps])
        returns = lambda_returns(
            rewards=rewards * (settings.reward_scale or 1),
            values=self.values[:-1],
            # As printed, the chapter bootstraps one state too early (erratum 2), and takes its
            # step limit for the end of the game (erratum 3).
            last_values=self.values[-2 if settings.as_printed else -1],
            ended=np.stack([episode_ended(step, settings) for step in steps]),
            cutoff_values=np.where(died | settings.as_printed, 0, self.cutoff_values),
            discount=settings.discount,
            gae_lambda=settings.gae_lambda,
        )
        parts = [slice(i, None, settings.minibatches) for i in range(settings.minibatches)]
        if settings.recipe.recurrent:  # An LSTM needs each game's steps in a row.
            return [self._batch(slice(None), games, returns) for games in parts]
        # Neighbouring steps look alike, so deal them out like cards.
        return [self._batch(times, slice(None), returns) for times in parts[: len(steps)]]

    def _batch(self, times: slice, games: slice, returns: Array) -> Batch:
        chosen = self.transitions[times]
        actions = np.concatenate([t.step.actions[games] for t in chosen]).astype(np.int32)
        log_policy = np.concatenate([t.decision.log_policy[games] for t in chosen])
        targets = Targets(
            actions=actions,
            returns=returns[times, games].ravel(),
            advantages=(returns - self.values[:-1])[times, games].ravel(),
            acting_log_probabilities=log_policy[np.arange(len(actions)), actions],
        )
        frames = np.concatenate([t.frames[games] for t in chosen])
        return Batch(frames, np.stack([t.memory[games] for t in chosen]), targets)
