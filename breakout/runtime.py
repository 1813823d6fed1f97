"""Loads TensorFlow quietly and tuned for many threads. Import `tf` and `keras` from here."""

import contextlib
import gc
import os
import re
import sys
import tempfile
from collections.abc import Iterator

from breakout.errors import InputError
from breakout.machine import usable_cpus

__all__ = ["choose_device", "keras", "tf"]

# Notices, and complaints that a machine without a GPU has no CUDA, or runs Windows.
_BANNER = re.compile(
    r"^I\d{4} |absl::InitializeLog|Unable to register cu\w+ factory"
    r"|failed call to cuInit|Source Location Trace|stream_executor/cuda/|on native Windows"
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


def choose_device(choice: str) -> str:
    """TensorFlow's name for the device that `cpu`, `gpu` or `auto` means here."""
    if choice == "gpu" and not _GPUS:
        raise InputError("TensorFlow finds no GPU. Use --device cpu or --device auto.")
    return "/GPU:0" if _GPUS and choice != "cpu" else "/CPU:0"
