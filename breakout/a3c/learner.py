"""The two halves of learning: taking gradients, and moving the weights along them.

The default replaces the optimizer by `variants/adam.py`, and follows each update with
`variants/averaging.py`. To train with this file alone: `--optimizer rmsprop --averaging 0`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from breakout.a3c.loss import Loss
from breakout.a3c.network import Network
from breakout.a3c.rollout import Batch, Rollout
from breakout.runtime import keras, tf

Tensors = list[tf.Tensor]  # One for each trainable weight.
Terms = dict[str, Any]  # Named numbers, for the logs.


class Learner(NamedTuple):
    """The three stages of learning from a rollout, as `training/build_learner.py` sets them up."""

    make_batches: Callable[[Rollout], list[Any]]
    gradients: Callable[[Tensors, Any], tuple[Any, Terms]]
    update: Callable[[Any, float], None]


def gradients(
    network: Network,
    variables: list[keras.Variable],
    loss: Loss,
    max_norm: float,
    weights: Tensors,
    batch: Batch,
) -> tuple[Tensors, Terms]:
    """The loss's gradients at `weights`, scaled down if their norm is over `max_norm`."""
    # S3: reset gradients. A new tape starts from none. In this scope the layers read `weights`,
    # and not the shared variables.
    with keras.StatelessScope(zip(variables, weights, strict=True)), tf.GradientTape() as tape:
        tape.watch(weights)
        total, terms = loss(network(batch.states), batch)
    found = tape.gradient(total, weights, unconnected_gradients="zero")
    norm = tf.linalg.global_norm(found)
    if max_norm:
        found, _ = tf.clip_by_global_norm(found, max_norm, norm)
    return found, terms | {"gradient_norm": norm}


def update(
    optimizer: keras.Optimizer, variables: list[keras.Variable], gradients: Tensors, rate: float
) -> None:
    optimizer.learning_rate = rate
    optimizer.apply(gradients, variables)


def rmsprop_optimizer() -> keras.Optimizer:
    """The paper's shared RMSProp: all workers use the same running averages."""
    return keras.optimizers.RMSprop(rho=0.99, epsilon=0.1)
