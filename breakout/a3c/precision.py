"""Mixed precision, for gradients alone. Weights, acting and the two heads stay float32."""

import contextlib
from collections.abc import Iterator

from breakout.runtime import keras

HEADS = ("policy", "value")


@contextlib.contextmanager
def in_bfloat16(model: keras.Model) -> Iterator[None]:
    """In a function traced meanwhile, the hidden convolutions and dense layers use bfloat16."""
    costly = keras.layers.Conv2D, keras.layers.Dense
    hidden = [x for x in model.layers if isinstance(x, costly) and x.name not in HEADS]
    policies = [layer.dtype_policy for layer in hidden]
    try:
        for layer in hidden:
            layer.dtype_policy = "mixed_bfloat16"
        yield
    finally:
        for layer, policy in zip(hidden, policies, strict=True):
            layer.dtype_policy = policy
