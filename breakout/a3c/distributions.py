"""The policy is a distribution over actions. Each method answers for B states at once."""

from typing import NamedTuple, Protocol

import numpy as np

from breakout.games.spec import Array
from breakout.runtime import tf


class Distribution(Protocol):
    def sample(self, random: np.random.Generator) -> Array:
        """An action for each state, drawn at random."""

    def mode(self) -> tf.Tensor:
        """The likeliest action for each state."""

    def log_probability(self, actions: tf.Tensor) -> tf.Tensor:
        """(B,) log pi(a | s)."""

    def entropy(self) -> tf.Tensor:
        """(B,) how uncertain the policy is."""


class Categorical(NamedTuple):
    """One choice among several. The softmax of the logits gives their probabilities."""

    logits: tf.Tensor  # (B, choices)

    def sample(self, random: np.random.Generator) -> Array:
        # With Gumbel noise added, each logit is the largest as often as its softmax says.
        return np.asarray(np.argmax(self.logits + random.gumbel(size=self.logits.shape), axis=1))

    def mode(self) -> tf.Tensor:
        return tf.argmax(self.logits, axis=1)

    def log_probability(self, actions: tf.Tensor) -> tf.Tensor:
        taken = tf.one_hot(actions, self.logits.shape[1])
        return tf.reduce_sum(tf.nn.log_softmax(self.logits) * taken, axis=1)

    def entropy(self) -> tf.Tensor:
        log_policy = tf.nn.log_softmax(self.logits)
        return -tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=1)
