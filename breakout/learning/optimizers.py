"""Optimizers, as pure functions from a gradient and its running averages to a step.

They are written out here because the two RMSProps differ in ways that Keras's cannot express.
"""

from collections.abc import Callable
from typing import NamedTuple

from breakout.runtime import tf

Averages = tuple[tf.Tensor, ...]


class Optimizer(NamedTuple):
    average_names: tuple[str, ...]  # Kept for every weight, starting from 0.
    # (gradient, averages, number of this update from 1) -> (direction, new averages).
    # The weight then moves by -rate * direction.
    step: Callable[[tf.Tensor, Averages, tf.Tensor], tuple[tf.Tensor, Averages]]


def adam(gradient: tf.Tensor, averages: Averages, count: tf.Tensor) -> tuple[tf.Tensor, Averages]:
    """Kingma and Ba (2015), algorithm 1."""
    mean = 0.9 * averages[0] + 0.1 * gradient
    square = 0.999 * averages[1] + 0.001 * tf.square(gradient)
    mean_scale, square_scale = 1 / (1 - 0.9**count), 1 / (1 - 0.999**count)
    return mean * mean_scale / (tf.sqrt(square * square_scale) + 1e-5), (mean, square)


def rmsprop(gradient: tf.Tensor, averages: Averages, _: tf.Tensor) -> tuple[tf.Tensor, Averages]:
    """Mnih et al. (2016), equations S2 and S3: epsilon inside the root."""
    square = 0.99 * averages[0] + 0.01 * tf.square(gradient)
    return gradient / tf.sqrt(square + 0.1), (square,)


def textbook_rmsprop(
    gradient: tf.Tensor, averages: Averages, _: tf.Tensor
) -> tuple[tf.Tensor, Averages]:
    """Keras 2's RMSprop with the chapter's settings: epsilon outside the root."""
    square = 0.99 * averages[0] + 0.01 * tf.square(gradient)
    return gradient / (tf.sqrt(square) + 0.01), (square,)


OPTIMIZERS = {
    "adam": Optimizer(("mean", "square"), adam),
    "rmsprop": Optimizer(("square",), rmsprop),
    "textbook_rmsprop": Optimizer(("square",), textbook_rmsprop),
}
