"""Mixed precision, for gradients alone. Weights, acting and the outputs stay float32."""

import contextlib
import os
from collections.abc import Iterator

from breakout import speed
from breakout.machine import cpu_flags
from breakout.runtime import keras


def has_bfloat16(device: str) -> bool:
    """Whether bfloat16 is the faster type there. Without the instructions it is far slower."""
    onednn = device == "/CPU:0" and os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    return speed.ENABLED and onednn and "avx512_bf16" in cpu_flags()


@contextlib.contextmanager
def in_bfloat16(model: keras.Model) -> Iterator[None]:
    """In a function traced meanwhile, the hidden convolutions and dense layers use bfloat16."""
    costly = keras.layers.Conv2D, keras.layers.Dense
    hidden = [
        x for x in model.layers if isinstance(x, costly) and x.name not in ("policy", "value")
    ]
    policies = [layer.dtype_policy for layer in hidden]
    try:
        for layer in hidden:
            layer.dtype_policy = "mixed_bfloat16"
        yield
    finally:
        for layer, policy in zip(hidden, policies, strict=True):
            layer.dtype_policy = policy
