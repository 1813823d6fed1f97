"""The actor-critic. This Keras model is what acts, learns and is saved: edit it and train."""

from collections.abc import Callable
from typing import TypeAlias

from breakout.a3c.inputs import prepare
from breakout.games.spec import Statistics
from breakout.runtime import keras
from breakout.settings import Settings

layers = keras.layers
Tensor: TypeAlias = keras.KerasTensor
Network = Callable[[Tensor], Tensor]  # From the prepared observation to a vector of features.


def convolutional(x: Tensor, settings: Settings) -> Tensor:
    """The network of Mnih et al. (2016), from (84, 84, 4) to 256 features."""
    x = layers.Conv2D(16, 8, strides=4, activation="relu", name="conv1", **first(settings))(x)
    x = layers.Conv2D(32, 4, strides=2, activation="relu", name="conv2", **first(settings))(x)
    x = layers.Flatten(name="flatten")(x)
    return layers.Dense(256, activation="relu", name="dense", **first(settings))(x)


def dense(x: Tensor, settings: Settings) -> Tensor:
    """For observations that are a vector, such as CartPole's."""
    x = layers.Dense(64, activation="tanh", name="dense1", **first(settings))(x)
    return layers.Dense(64, activation="tanh", name="dense2", **first(settings))(x)


def build_model(
    frames: Tensor,
    actions: int,
    settings: Settings,
    statistics: Statistics | None,
    network: Network | None = None,
) -> keras.Model:
    """From the input `frames` to the policy's logits and the value. `network` is a user's own."""
    x = layers.Identity(name="prepared")(prepare(frames, settings, statistics))
    default = dense if len(x.shape) == 2 else convolutional
    x = network(x) if network else default(x, settings)

    inputs, state = frames, []
    if settings.recipe.recurrent:
        lstm = layers.LSTM(256, return_state=True, unroll=True, name="lstm", **first(settings, 1))
        last_action = keras.Input((actions,), name="last_action")
        last_reward = keras.Input((1,), name="last_reward")
        state = [keras.Input((lstm.units,), name=name) for name in ("state_h", "state_c")]
        inputs = [frames, last_action, last_reward, *state]
        x = layers.Concatenate(name="with_last_step")([x, last_action, last_reward])
        x, *state = lstm(layers.Reshape((1, -1), name="one_step")(x), initial_state=state)

    # With orthogonal weights, a small policy head starts every action equally likely.
    logits = layers.Dense(actions, name="policy", **first(settings, gain=0.01))(x)
    value = layers.Dense(1, name="value", **first(settings, gain=1))(x)
    return keras.Model(inputs, [logits, value, *state], name="a3c")


def first(settings: Settings, gain: float = 2**0.5) -> dict[str, keras.Initializer]:
    """A layer's first weights: orthogonal, or Keras's default, which is Glorot's."""
    if settings.initializer == "orthogonal":
        return {"kernel_initializer": keras.initializers.Orthogonal(gain)}
    return {}
