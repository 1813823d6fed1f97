import numpy as np
import pytest

from breakout.runtime import keras, tf
from breakout.training.build_learner import OPTIMIZERS

# From far below each epsilon to far above it, since that is where the optimizers differ.
GRADIENTS = np.random.default_rng(0).normal(size=(6, 7)) * np.logspace(-6, 0, 7)


def slow_direction(name, gradients):
    count, last = len(gradients), gradients[-1]

    def average(values, decay):
        return sum((1 - decay) * decay**age * x for age, x in enumerate(values[::-1]))

    mean, correction = average(gradients, 0.9) / (1 - 0.9**count), np.sqrt(1 - 0.999**count)
    root = np.sqrt(average(gradients**2, 0.999))
    return {
        "adam": mean * correction / (root + 1e-5),
        "rmsprop": last / np.sqrt(average(gradients**2, 0.99) + 0.1),
        "textbook_rmsprop": last / (np.sqrt(average(gradients**2, 0.99)) + 0.01),
    }[name]


@pytest.mark.parametrize("name", ["adam", "rmsprop", "textbook_rmsprop"])
def test_steps_match_a_slow_version(name):
    optimizer, weight = OPTIMIZERS[name](), keras.Variable(np.zeros(7, np.float32))
    optimizer.learning_rate = 0.1
    for count, gradient in enumerate(GRADIENTS, 1):
        weight.assign(np.zeros(7))
        optimizer.apply([tf.constant(gradient, tf.float32)], [weight])
        np.testing.assert_allclose(
            weight, -0.1 * slow_direction(name, GRADIENTS[:count]), rtol=1e-3
        )
