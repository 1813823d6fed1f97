import numpy as np
import pytest

from breakout.learning.optimizers import OPTIMIZERS
from breakout.runtime import keras, tf

GRADIENTS = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "make_reference"),
    [
        ("adam", lambda: keras.optimizers.Adam(0.1, epsilon=1e-7)),
        ("rmsprop", lambda: keras.optimizers.RMSprop(0.1, rho=0.99, epsilon=0.1)),
    ],
)
def test_steps_match_keras(name, make_reference):
    # The textbook's RMSprop is checked against the chapter's own program instead.
    optimizer, reference = OPTIMIZERS[name], make_reference()
    ours, theirs = np.zeros(5, np.float32), keras.Variable(np.zeros(5, np.float32))
    averages = tuple(tf.zeros(5) for _ in optimizer.average_names)
    for count, gradient in enumerate(GRADIENTS, 1):
        direction, averages = optimizer.step(gradient, averages, tf.constant(float(count)))
        ours -= 0.1 * direction.numpy()
        reference.apply([tf.constant(gradient)], [theirs])
    np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-4)
