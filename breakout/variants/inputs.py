"""Replaces the paper's inputs, which are divided by 255, by ones scaled to what random play saw.

These are the model's first layers. They learn nothing.
"""

import numpy as np

from breakout.games.spec import Array, picture_axes
from breakout.games.statistics import Statistics
from breakout.runtime import keras

layers, ops = keras.layers, keras.ops
INPUT_CLIP, MOTION_CLIP = 5.0, 8.0  # Standard deviations.
FRAME_SCALE = 40.0  # Grey levels.


def prepare(
    x: keras.KerasTensor, statistics: Statistics | None, stacks_frames: bool
) -> keras.KerasTensor:
    """A vector, or a picture with its channels last: (84, 84, 4) for Atari."""
    axes = picture_axes(x.shape[1:])
    if statistics and stacks_frames:
        x = motion_and_frame(x, statistics)
    elif statistics:
        x = normalise(x, statistics.mean, statistics.deviation, "pixel")
        # A good player takes a vector far from random play's values. arcsinh keeps those apart.
        x = ops.clip(x, -INPUT_CLIP, INPUT_CLIP) if axes else ops.arcsinh(x)
    elif x.dtype == "uint8":
        x = layers.Rescaling(1 / 255)(x)
    if not axes:
        return layers.Flatten()(x)

    x = layers.Permute([axis + 1 for axis in axes])(x)
    sides = x.shape[1:3]
    if len(axes) != 3:
        x = layers.Reshape((*sides, -1))(x)
    # The convolutions suit sides of about 84. The game has already shrunk a large picture.
    if min(sides) < 36:
        x = layers.UpSampling2D([-(-36 // side) for side in sides])(x)
    return x


def motion_and_frame(frames: keras.KerasTensor, statistics: Statistics) -> keras.KerasTensor:
    """From four frames to three differences, which show motion, and the newest frame."""
    # Dividing by each pixel's usual spread makes a rare visitor, such as the ball, stand out.
    x = normalise(frames, statistics.mean, statistics.deviation, "pixel")
    a, b, c, d = ops.unstack(x, axis=1)
    motion = [ops.clip(change, -MOTION_CLIP, MOTION_CLIP) for change in (b - a, c - b, d - c)]
    # One scale for every pixel needs no clip, so objects show in scenery that random play missed.
    scale = np.full_like(statistics.mean, FRAME_SCALE)
    return ops.stack([*motion, normalise(frames[:, -1], statistics.mean, scale, "frame")], axis=1)


def normalise(x: keras.KerasTensor, mean: Array, deviation: Array, name: str) -> keras.KerasTensor:
    """(x - mean) / deviation, by a layer that stores both in the model."""
    layer = layers.Normalization(axis=tuple(range(-mean.ndim, 0)), name=name)
    layer.build(x.shape)
    layer.set_weights([mean, deviation**2, np.array(0)])
    layer.finalize_state()
    return layer(x)
