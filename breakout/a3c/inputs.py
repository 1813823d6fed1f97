"""The model's first layers, which learn nothing: they turn an observation into small numbers."""

import numpy as np

from breakout.games.spec import Statistics, picture_axes
from breakout.runtime import keras
from breakout.settings import Settings

layers, ops = keras.layers, keras.ops
INPUT_CLIP = 5.0  # Standard deviations.


def prepare(
    x: keras.KerasTensor, settings: Settings, statistics: Statistics | None
) -> keras.KerasTensor:
    """A vector, or a picture with its channels last: (84, 84, 4) for Atari."""
    atari = settings.pipeline != "gymnasium"
    axes = picture_axes(x.shape[1:])
    if statistics:
        # Dividing by each pixel's usual spread fades the background, so that the ball stands out.
        pixel = layers.Normalization(axis=tuple(range(-statistics.mean.ndim, 0)), name="pixel")
        pixel.build(x.shape)
        pixel.set_weights([statistics.mean, statistics.deviation**2, np.array(0)])
        pixel.finalize_state()
        # A good player takes a vector far from random play's values. arcsinh keeps those apart.
        x = ops.clip(pixel(x), -INPUT_CLIP, INPUT_CLIP) if axes else ops.arcsinh(pixel(x))
    elif x.dtype == "uint8":
        x = layers.Rescaling(1 / 255)(x)
    if atari and statistics:  # Three differences, which show motion, and the newest frame.
        a, b, c, d = ops.unstack(x, axis=1)
        x = ops.stack([b - a, c - b, d - c, d], axis=1)
    if not axes:
        return layers.Flatten()(x)

    x = layers.Permute([axis + 1 for axis in axes])(x)
    sides = x.shape[1:3]
    if len(axes) != 3:
        x = layers.Reshape((*sides, -1))(x)
    # The convolutions suit sides of about 84.
    if min(sides) < 36:
        x = layers.UpSampling2D([-(-36 // side) for side in sides])(x)
    if max(sides) >= 160:
        x = layers.AveragePooling2D([max(1, side // 80) for side in sides])(x)
    return x
