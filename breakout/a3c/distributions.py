"""The policy is a distribution over actions. Each method answers for B states at once.

As a run goes on, `variants/narrowing.py` narrows the Gaussian. To stop that: `--schedule constant`.
"""

import math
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
        return np.asarray(np.argmax(self.logits + random.gumbel(size=self.logits.shape), axis=-1))

    def mode(self) -> tf.Tensor:
        return tf.argmax(self.logits, axis=-1)

    def log_probability(self, actions: tf.Tensor) -> tf.Tensor:
        taken = tf.one_hot(actions, self.logits.shape[-1])
        return tf.reduce_sum(tf.nn.log_softmax(self.logits) * taken, axis=-1)

    def entropy(self) -> tf.Tensor:
        log_policy = tf.nn.log_softmax(self.logits)
        return -tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=-1)


class Gaussian(NamedTuple):
    """Continuous actions, after the paper's section 9. Here each control has its own deviation."""

    means: tf.Tensor  # (B, controls)
    deviations: tf.Tensor

    @classmethod
    def from_head(cls, head: tf.Tensor) -> "Gaussian":
        means, rest = tf.split(head, 2, axis=1)
        # The deviations start at 0.5, and stay between 0.2 and 0.8. The floor keeps the agent
        # exploring. Without a ceiling, the entropy bonus would widen them for ever.
        return cls(means, 0.2 + 0.6 * tf.sigmoid(rest))

    def sample(self, random: np.random.Generator) -> Array:
        return np.asarray(random.normal(self.means, self.deviations), np.float32)

    def mode(self) -> tf.Tensor:
        return self.means

    def log_probability(self, actions: tf.Tensor) -> tf.Tensor:
        distances = (actions - self.means) / self.deviations
        logs = -0.5 * distances**2 - tf.math.log(self.deviations * math.sqrt(2 * math.pi))
        return tf.reduce_sum(logs, axis=1)

    def entropy(self) -> tf.Tensor:
        return tf.reduce_sum(tf.math.log(self.deviations * math.sqrt(2 * math.pi * math.e)), axis=1)
