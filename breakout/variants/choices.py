"""Replaces the paper's one choice of action: by several at once, or by one among those allowed."""

from typing import NamedTuple

import numpy as np

from breakout.a3c.distributions import Categorical
from breakout.a3c.network import Outputs
from breakout.games.spec import Array, States
from breakout.runtime import tf

FORBIDDEN = -1e9  # As a logit. Minus infinity would make the entropy NaN.


class MultiCategorical(NamedTuple):
    """Several choices, each made without regard to the others."""

    logits: tf.Tensor  # (B, choices to make, options of each)

    def sample(self, random: np.random.Generator) -> Array:
        return Categorical(self.logits).sample(random)

    def mode(self) -> tf.Tensor:
        return Categorical(self.logits).mode()

    def log_probability(self, actions: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(Categorical(self.logits).log_probability(actions), axis=1)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(Categorical(self.logits).entropy(), axis=1)


def masked(outputs: Outputs, states: States) -> Outputs:
    """An action that the game forbids gets a probability of 0, and no gradient."""
    if "action_mask" not in states:
        return outputs
    policy = tf.nest.map_structure(
        lambda logits: tf.where(states["action_mask"], logits, FORBIDDEN), outputs.policy
    )
    return outputs._replace(policy=policy)
