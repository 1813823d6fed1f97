"""Loads TensorFlow quietly and tuned for many threads. Import `tf` and `keras` from here."""

import contextlib
import gc
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from breakout.errors import InputError
from breakout.machine import cpu_flags, usable_cpus

__all__ = ["Traced", "choose_device", "fused", "has_bfloat16", "keras", "tf", "without_lone_rows"]

# Notices, and complaints that a machine without a GPU has no CUDA.
_BANNER = re.compile(
    r"^I\d{4} |absl::InitializeLog|Unable to register cu\w+ factory"
    r"|failed call to cuInit|Source Location Trace|stream_executor/cuda/"
)


@contextlib.contextmanager
def _without_banners() -> Iterator[None]:
    """Hold back standard error, then pass on all but the banners, which no setting turns off."""
    with tempfile.TemporaryFile() as held:
        original = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            held.seek(0)
            lines = held.read().decode(errors="replace").splitlines(keepends=True)
            with contextlib.suppress(OSError):
                sys.stderr.writelines(x for x in lines if x.strip() and not _BANNER.search(x))


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # Errors still show.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Nearly halves the cost of a gradient.
os.environ["KERAS_BACKEND"] = "tensorflow"

with _without_banners(), contextlib.ExitStack() as _afterwards:
    if gc.isenabled():  # The import makes much that lasts, and searching it for garbage is slow.
        gc.disable()
        _afterwards.callback(gc.enable)
        _afterwards.callback(gc.freeze)
    import tensorflow as tf  # isort: skip  # First, or Keras is blamed if this fails to load.
    import keras

    _GPUS = tf.config.list_physical_devices("GPU")

if keras.backend.backend() != "tensorflow":
    raise InputError("Keras was loaded with another backend. Set KERAS_BACKEND=tensorflow.")

# These are refused once the caller has used TensorFlow, which costs only speed.
with contextlib.suppress(RuntimeError):
    # The workers already fill the cores, so splitting one operation among them only adds waiting.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(usable_cpus() + 1)
    for _gpu in _GPUS:
        tf.config.experimental.set_memory_growth(_gpu, True)

HAS_XLA = sys.platform == "linux"  # Other builds may lack it.


def choose_device(choice: str) -> str:
    """TensorFlow's name for the device that `cpu`, `gpu` or `auto` means here."""
    if choice == "gpu" and not _GPUS:
        raise InputError("TensorFlow finds no GPU. Use --device cpu or --device auto.")
    return "/GPU:0" if _GPUS and choice != "cpu" else "/CPU:0"


def has_bfloat16(device: str) -> bool:
    """Whether bfloat16 is the faster type there. Without the instructions it is far slower."""
    onednn = device == "/CPU:0" and os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    return onednn and "avx512_bf16" in cpu_flags()


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let XLA turn a chain of elementwise operations into one pass over memory."""
    compiled: Callable[..., Any] = tf.function(function, jit_compile=HAS_XLA, autograph=False)
    return compiled


def without_lone_rows(model: keras.Function, inputs: list[tf.Tensor]) -> Any:
    """Call a model. oneDNN may convolve one row 50 times slower than two, so double it."""
    if inputs[0].shape[0] and HAS_XLA:  # A batch fixed at one is run by XLA, with no such trap.
        return model(inputs)
    count = tf.shape(inputs[0])[0]
    outputs = model([tf.broadcast_to(x, [tf.maximum(count, 2), *x.shape[1:]]) for x in inputs])
    return tf.nest.map_structure(lambda output: output[:count], outputs)


class Traced:
    """A `tf.function`, traced now and never again, so that no thread ever traces."""

    def __init__(self, function: Callable[..., Any], device: str, *signature: Any) -> None:
        def on_device(*flat: tf.Tensor) -> list[tf.Tensor]:
            with tf.device(device):
                self._result = function(*tf.nest.pack_sequence_as(signature, flat))
            return list(tf.nest.flatten(self._result))

        self._specs = tf.nest.flatten(signature)
        self.function = tf.function(on_device, input_signature=self._specs, autograph=False)
        self.concrete = self.function.get_concrete_function()
        self.concrete.add_to_graph()
        self._dtypes = [spec.dtype for spec in self._specs]
        self._captured = self.concrete.captured_inputs
        self._attributes = {
            "f": self.concrete.name.decode(),
            "Tout": [output.dtype for output in self.concrete.outputs],
        }

    def warm_up(self, keeping: Sequence[keras.Variable] = ()) -> None:
        """Run once on zeros, since XLA compiles at the first call. `keeping` are then put back."""
        values = [variable.numpy() for variable in keeping]
        self(*(tf.zeros(spec.shape, spec.dtype) for spec in self._specs))
        for variable, value in zip(keeping, values, strict=True):
            variable.assign(value)

    def __call__(self, *arguments: Any) -> Any:
        # Calling the function the usual way first matches the arguments to a trace, which holds
        # the GIL for up to a millisecond. There is only one trace, so run it directly.
        inputs = list(map(tf.constant, tf.nest.flatten(arguments), self._dtypes))
        outputs = tf.raw_ops.StatefulPartitionedCall(
            args=inputs + self._captured, **self._attributes
        )
        return tf.nest.pack_sequence_as(self._result, outputs)
