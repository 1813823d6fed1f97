"""The actor-critic. This Keras model is what acts, learns and is saved: edit it and train."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from breakout.games.spec import STACK_SHAPE, Statistics
from breakout.runtime import keras
from breakout.settings import Settings

layers = keras.layers
Tensor: TypeAlias = keras.KerasTensor
Network = Callable[[Tensor], Tensor]  # From the prepared observation to a vector of features.

INPUT_CLIP = 5.0  # Standard deviations.


def convolutional(x: Tensor, settings: Settings) -> Tensor:
    """The network of Mnih et al. (2016), from (84, 84, 4) to 256 features."""
    x = layers.Conv2D(16, 8, strides=4, activation="relu", name="conv1", **first(settings))(x)
    x = layers.Conv2D(32, 4, strides=2, activation="relu", name="conv2", **first(settings))(x)
    x = layers.Flatten(name="flatten")(x)
    return layers.Dense(256, activation="relu", name="dense", **first(settings))(x)


def build_model(
    actions: int, settings: Settings, statistics: Statistics | None, network: Network | None = None
) -> keras.Model:
    """Frames to the policy's logits and the value. `network` takes `convolutional`'s place."""
    frames = keras.Input(STACK_SHAPE, dtype="uint8", name="frames")
    x = layers.Identity(name="prepared")(prepare(frames, statistics))
    x = network(x) if network else convolutional(x, settings)

    inputs, state = frames, []
    if settings.recipe.recurrent:
        lstm = layers.LSTM(256, return_state=True, unroll=True, name="lstm", **first(settings, 1))
        last_action = keras.Input((actions,), name="last_action")
        last_reward = keras.Input((1,), name="last_reward")
        state = [keras.Input((lstm.units,), name=name) for name in ("state_h", "state_c")]
        inputs = [frames, last_action, last_reward, *state]
        x = layers.Concatenate(name="with_last_step")([x, last_action, last_reward])
        x, *state = lstm(layers.Reshape((1, -1), name="one_step")(x), initial_state=state)

    # A small policy head starts every action equally likely.
    logits = layers.Dense(actions, name="policy", **first(settings, gain=0.01))(x)
    value = layers.Dense(1, name="value", **first(settings, gain=1))(x)
    return keras.Model(inputs, [logits, value, *state], name="a3c")


def prepare(frames: Tensor, statistics: Statistics | None) -> Tensor:
    """Four frames of bytes as an (84, 84, 4) picture of small numbers."""
    if statistics is None:
        return layers.Permute((2, 3, 1))(layers.Rescaling(1 / 255)(frames))
    # Dividing by each pixel's usual spread fades the background, so that the ball stands out.
    pixel = layers.Normalization(axis=(2, 3), name="pixel")
    pixel.build(frames.shape)
    pixel.set_weights([statistics.mean, statistics.deviation**2, np.array(0)])
    pixel.finalize_state()
    x = keras.ops.clip(pixel(frames), -INPUT_CLIP, INPUT_CLIP)
    # Three differences, which show motion, and the newest frame.
    a, b, c, d = keras.ops.unstack(x, axis=1)
    return keras.ops.stack([b - a, c - b, d - c, d], axis=-1)


def first(settings: Settings, gain: float = 2**0.5) -> dict[str, keras.Initializer]:
    """A layer's first weights: orthogonal, or Keras's default, which is Glorot's."""
    if settings.initializer == "orthogonal":
        return {"kernel_initializer": keras.initializers.Orthogonal(gain)}
    return {}
