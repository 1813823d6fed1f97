"""Replaces the Gaussian's fixed bounds on its deviation by ones that fall with the learning rate.

Wide noise finds what works, and narrow noise then makes it precise. Left to the network, the
deviation collapses too soon.
"""

from collections.abc import Callable

from breakout.a3c.distributions import Gaussian
from breakout.a3c.learner import Tensors
from breakout.runtime import keras, tf

FINAL_SCALE = 0.02


def narrowed(scale: keras.Variable, head: tf.Tensor) -> Gaussian:
    means, deviations = Gaussian.from_head(head)
    return Gaussian(means, scale * deviations)


def update(
    plain: Callable[[Tensors, float], None],
    scale: keras.Variable,
    initial_rate: float,
    gradients: Tensors,
    rate: float,
) -> None:
    plain(gradients, rate)
    scale.assign(tf.maximum(rate / initial_rate, FINAL_SCALE))
