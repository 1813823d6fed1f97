"""`tf.function`s that are traced once, before any thread starts, and cost little to call."""

from collections.abc import Callable
from typing import Any

from breakout import speed
from breakout.runtime import tf


def signature_of(example: Any, rows: int | None) -> Any:
    """For arrays like these, with that many rows each. None stands for any number."""
    return tf.nest.map_structure(lambda x: tf.TensorSpec((rows, *x.shape[1:]), x.dtype), example)


class Traced:
    """Its arguments and its result may be any nests of lists, named tuples and dictionaries."""

    def __init__(self, function: Callable[..., Any], device: str, *signature: Any) -> None:
        def on_device(*flat: tf.Tensor) -> list[tf.Tensor]:
            with tf.device(device):
                self._result = function(*tf.nest.pack_sequence_as(signature, flat))
            return [] if self._result is None else list(tf.nest.flatten(self._result))

        specs = tf.nest.flatten(signature)
        self.function = tf.function(on_device, input_signature=specs, autograph=False)
        self.concrete = self.function.get_concrete_function()
        self.concrete.add_to_graph()
        self._dtypes = [spec.dtype for spec in specs]
        self._captured = self.concrete.captured_inputs
        self._attributes = {
            "f": self.concrete.name.decode(),
            "Tout": [output.dtype for output in self.concrete.outputs],
        }

    def __call__(self, *arguments: Any) -> Any:
        outputs = self._run(arguments)
        return None if self._result is None else tf.nest.pack_sequence_as(self._result, outputs)

    def numpy(self, *arguments: Any) -> Any:
        """The result, with NumPy's arrays in place of tensors."""
        return tf.nest.pack_sequence_as(self._result, [x.numpy() for x in self._run(arguments)])

    def _run(self, arguments: Any) -> Any:
        inputs = [
            x if isinstance(x, tf.Tensor) else tf.constant(x, dtype)
            for x, dtype in zip(tf.nest.flatten(arguments), self._dtypes, strict=True)
        ]
        if not speed.ENABLED:
            return self.concrete(*inputs)
        # The usual call first matches the arguments to a trace, which holds the GIL for up to
        # a millisecond. There is only one trace, so run it directly.
        return tf.raw_ops.StatefulPartitionedCall(args=inputs + self._captured, **self._attributes)
