"""A2C: the same workers, which now wait for each other at every update."""

import threading

from breakout.a3c.actor_critic import ActorCritic
from breakout.a3c.learner import Metrics, Tensors
from breakout.a3c.shared_model import SharedModel
from breakout.runtime import tf
from breakout.settings import Settings


class SynchronousModel(SharedModel):
    """Applies the mean of all workers' gradients, so none is stale and none lands in a rollout."""

    def __init__(self, network: ActorCritic, settings: Settings) -> None:
        super().__init__(network, settings)
        self._workers = settings.threads
        self._gradients: list[Tensors] = []
        self._gathering = threading.Condition()

    def apply(
        self, phase: int, gradients: Tensors, rate: float, version: int, max_staleness: int = -1
    ) -> Metrics:
        with self._gathering:
            self._gradients.append(gradients)
            self._gathering.wait_for(
                lambda: self.version > version or len(self._gradients) == self._workers
            )
            if self.version == version:  # The last to arrive updates for all.
                means = [tf.add_n(each) / len(each) for each in zip(*self._gradients, strict=True)]
                super().apply(phase, means, rate, version)
                self._gradients = []
                self._gathering.notify_all()
        return {"dropped_gradients": 0, "gradient_staleness": 0}

    def leave(self) -> None:
        """A worker has ended, so the others must not wait for it."""
        with self._gathering:
            self._workers -= 1
            self._gathering.notify_all()
