"""Replaces the weights that act, and are saved, by a running average of the weights that learn.

Each update is mostly noise. An average (Polyak and Juditsky, 1992) cancels much of that, so it
plays better and its values are steadier. The clipped loss corrects for the difference.
"""

from breakout.a3c import learner
from breakout.a3c.learner import Tensors
from breakout.runtime import keras, tf


def copies_to_learn(variables: list[keras.Variable]) -> list[keras.Variable]:
    """The optimizer moves these, and the model's own variables hold their average."""
    copies = [keras.Variable(variable.numpy(), name=variable.name) for variable in variables]
    for copy, variable in zip(copies, variables, strict=True):
        copy.constraint = variable.constraint
    return copies


def update(
    share: float,
    averages: list[keras.Variable],
    optimizer: keras.Optimizer,
    variables: list[keras.Variable],
    gradients: Tensors,
    rate: float,
) -> None:
    learner.update(optimizer, variables, gradients, rate)
    # The window grows with the run, since early weights improve fast and late ones only jitter.
    window = 1 + share * tf.cast(optimizer.iterations, tf.float32)
    for average, variable in zip(averages, variables, strict=True):
        average.assign_add((variable - average) / window)
