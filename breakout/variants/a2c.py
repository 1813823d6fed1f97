"""Replaces the asynchronous update: in A2C, the workers wait for each other and share one."""

import threading
from typing import Any

from breakout.a3c.shared_model import SharedModel
from breakout.runtime import tf


class SynchronousModel(SharedModel):
    """Applies the mean of all workers' gradients, so none is stale and none lands in a rollout."""

    def __init__(self, *parts: Any, workers: int) -> None:
        super().__init__(*parts)
        self._workers, self._gradients = workers, list[Any]()
        self._gathering = threading.Condition()

    def apply(self, gradients: Any, rate: float) -> None:
        with self._gathering:
            self._gradients.append(gradients)
            before = self.updates
            self._gathering.wait_for(
                lambda: self.updates > before or len(self._gradients) == self._workers
            )
            if self.updates == before:  # The last to arrive updates for all.
                super().apply(tf.nest.map_structure(_mean, *self._gradients), rate)
                self._gradients = []
                self._gathering.notify_all()

    def leave(self) -> None:
        """A worker has ended, so the others must not wait for it."""
        with self._gathering:
            self._workers -= 1
            self._gathering.notify_all()


def _mean(*gradients: tf.Tensor) -> tf.Tensor:
    return tf.add_n(gradients) / len(gradients)
