"""The optimizers, by the names of `--optimizer`. The schedule sets their learning rate."""

from collections.abc import Callable

from breakout.runtime import keras, tf


class TextbookRMSprop(keras.optimizers.Optimizer):  # type: ignore[misc]
    """Keras 2's RMSprop with the chapter's settings: epsilon is outside the root."""

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.velocities = self.add_optimizer_variables(variables, "velocity")

    def update_step(self, gradient: tf.Tensor, weight: keras.Variable, rate: tf.Tensor) -> None:
        velocity = self.velocities[self._get_variable_index(weight)]
        self.assign(velocity, 0.99 * velocity + 0.01 * tf.square(gradient))
        self.assign_sub(weight, rate * gradient / (tf.sqrt(velocity) + 0.01))


class KingmaAdam(keras.optimizers.Adam):  # type: ignore[misc]
    """Kingma and Ba (2015), algorithm 1: epsilon comes after the bias correction, not before."""

    def update_step(self, gradient: tf.Tensor, weight: keras.Variable, rate: tf.Tensor) -> None:
        self.epsilon = 1e-5 * tf.sqrt(1 - self.beta_2 ** tf.cast(self.iterations + 1, tf.float32))
        super().update_step(gradient, weight, rate)


OPTIMIZERS: dict[str, Callable[[], keras.Optimizer]] = {
    "adam": lambda: keras.optimizers.Adam(epsilon=1e-5),
    "rmsprop": lambda: keras.optimizers.RMSprop(rho=0.99, epsilon=0.1),  # The paper's S2 and S3.
    "textbook_rmsprop": lambda: TextbookRMSprop(learning_rate=0.0),
    "kingma_adam": KingmaAdam,  # What runs of format 1 began with.
}
