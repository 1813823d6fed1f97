"""XLA turns a chain of elementwise operations into one pass over memory.

It compiles anew for each size of batch, so it is used only where that size is fixed.
"""

import sys
from collections.abc import Callable
from typing import Any

from breakout import speed
from breakout.runtime import keras, tf

HAS_XLA = speed.ENABLED and sys.platform in ("linux", "win32")  # It is untried on macOS.


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    return tf.function(function, jit_compile=True, autograph=False) if HAS_XLA else function


def split_at_prepared(model: keras.Function) -> tuple[keras.Function, keras.Function]:
    """The first layers, which prepare the observations, and the rest."""
    observations, *others = model.inputs
    ends = (layer.output for layer in model.operations if layer.name == "prepared")
    prepared = next(ends, observations)
    return keras.Function(observations, prepared), keras.Function(
        [prepared, *others], model.outputs
    )


def speed_up(model: keras.Function) -> Callable[[Any], Any]:
    """The same function, with the same layers. Fuse the whole of it for a batch of one."""
    prepare, body = split_at_prepared(model)
    if not speed.ENABLED:
        return model  # type: ignore[no-any-return]
    fused_prepare = fused(lambda observations: prepare(observations))

    def call(inputs: Any) -> Any:
        observations, *others = tf.nest.flatten(inputs)
        rows = observations.shape[0]
        inputs = [(fused_prepare if rows and rows > 1 else prepare)(observations), *others]
        if rows and (rows > 1 or HAS_XLA):
            return body(inputs)
        # oneDNN may convolve one row 50 times slower than two, so a lone row is doubled.
        count = tf.shape(observations)[0]
        outputs = body([tf.broadcast_to(x, [tf.maximum(count, 2), *x.shape[1:]]) for x in inputs])
        return [output[:count] for output in outputs]

    return call
