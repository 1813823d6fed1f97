"""The chapter's learner, which replaces the paper's: two losses, each with its own optimizer.

Its errata are here too. Its game is in `games/textbook.py`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from breakout.a3c.distributions import Categorical
from breakout.a3c.learner import Learner, Tensors, Terms
from breakout.a3c.loss import Reduction, Result
from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Batch, Rollout
from breakout.errors import InputError
from breakout.games.spec import Array
from breakout.runtime import keras, tf


def textbook_loss(
    outputs: Outputs,
    batch: Batch,
    part: str,
    value_weight: float,
    entropy_weight: float,
    reduction: Reduction,
    as_printed: bool,
) -> Result:
    """The loss of one `part`. The critic's is a mean even where the actor's is a sum."""
    if part == "actor":
        if not isinstance(outputs.policy, Categorical):
            raise InputError("The chapter's loss is for Discrete actions. Use --loss paper.")
        policy = tf.nn.softmax(outputs.policy.logits)
        log_policy = tf.math.log(policy + 1e-10)  # The chapter's guard against the log of 0.
        taken = tf.reduce_sum(log_policy * tf.one_hot(batch.actions, policy.shape[1]), axis=1)
        entropy = -tf.reduce_sum(policy * log_policy, axis=1)
        total = -reduction(taken * batch.advantages + entropy_weight * entropy)
        return total, {"policy_loss": total}
    # Erratum 1: a row minus a column pairs every value with every return.
    values = outputs.values[:, None] if as_printed else outputs.values
    error = tf.reduce_mean(tf.square(batch.returns - values))
    return value_weight * error, {"value_loss": error}


def in_turn(learner_of: Callable[[str], Learner]) -> Learner:
    """Learns from each batch twice: the actor first, and then the critic."""
    parts = {part: learner_of(part) for part in ("actor", "critic")}

    def make_batches(rollout: Rollout) -> list[tuple[str, Batch]]:
        return [(part, batch) for batch in parts["actor"].make_batches(rollout) for part in parts]

    def gradients(weights: Tensors, turn: tuple[str, Batch]) -> tuple[Any, Terms]:
        part, batch = turn
        found, terms = parts[part].gradients(weights, batch)
        return {part: found}, terms

    def update(gradients: dict[str, Tensors], rate: float) -> None:
        for part, found in gradients.items():
            parts[part].update(found, rate)

    return Learner(make_batches, gradients, update)


def returns_as_printed(estimate_returns: Callable[[Rollout], Array], rollout: Rollout) -> Array:
    next_values = rollout.next_values.copy()
    next_values[-1] = rollout.values[-1]  # Erratum 2: it bootstraps one state too early.
    next_values = np.where(rollout.ended, 0, next_values)  # Erratum 3: the step limit is an end.
    return estimate_returns(rollout._replace(next_values=next_values))


class TextbookRMSprop(keras.optimizers.Optimizer):  # type: ignore[misc]
    """Keras 2's RMSprop with the chapter's settings: epsilon is outside the root."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.velocities = self.add_optimizer_variables(variables, "velocity")

    def update_step(self, gradient: tf.Tensor, weight: keras.Variable, rate: tf.Tensor) -> None:
        velocity = self.velocities[self._get_variable_index(weight)]
        self.assign(velocity, 0.99 * velocity + 0.01 * tf.square(gradient))
        self.assign_sub(weight, rate * gradient / (tf.sqrt(velocity) + 0.01))


def textbook_rmsprop_optimizer() -> keras.Optimizer:
    return TextbookRMSprop(learning_rate=0.0)
