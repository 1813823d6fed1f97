"""A few steps of experience, and the batch to learn from that they become.

The default splits that batch, in `variants/minibatches.py`. To keep it whole: `--minibatches 1`.
On Gymnasium, also give `--epochs 1`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from breakout.a3c.distributions import Distribution
from breakout.games.spec import Array, States
from breakout.runtime import tf


class Rollout(NamedTuple):
    """Up to `t_max` steps of N games, as (T, N) arrays. The paper's worker plays one game."""

    states: States  # The observations, and anything else that the network was given, by name.
    policies: Distribution  # What the actions were drawn from.
    actions: Array
    rewards: Array
    values: Array  # V of the state before each step.
    next_values: Array  # V of the state after it, or 0 if that is terminal.
    ended: Array  # Whether the step was its episode's last.

    @property
    def observations(self) -> Array:
        return self.states["observations"]


class Batch(NamedTuple):
    """B steps to learn from. These are constants: no gradient flows through them."""

    states: States
    acting_policy: Distribution  # This and the rewards are for losses other than the paper's.
    actions: tf.Tensor
    rewards: tf.Tensor
    returns: tf.Tensor
    advantages: tf.Tensor

    @property
    def observations(self) -> tf.Tensor:
        return self.states["observations"]


def make_batches(rollout: Rollout, estimate_returns: Callable[[Rollout], Array]) -> list[Batch]:
    """The paper makes one batch, of all T * N steps."""
    returns = np.asarray(estimate_returns(rollout), np.float32)
    advantages = returns - rollout.values  # How much better it went than the critic expected.
    rewards = rollout.rewards.astype(np.float32)
    batch = Batch(rollout.states, rollout.policies, rollout.actions, rewards, returns, advantages)
    # Each array goes from (T, N, ...) to (T * N, ...).
    return [tf.nest.map_structure(lambda array: array.reshape(-1, *array.shape[2:]), batch)]
