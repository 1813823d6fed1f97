"""The one model that all workers share, and the lock that guards it.

From three threads up, the default replaces `snapshot` and `apply` by those of
`variants/lookahead.py`. To train with the ones here: `--no-lookahead`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from breakout.a3c.learner import Tensors
from breakout.a3c.network import Network, Outputs
from breakout.games.spec import States

Lock = AbstractContextManager[Any]


class SharedModel:
    """S3: global shared parameters theta and theta_v.

    The paper has no lock, and its threads act on copies of the weights. Ours act on the shared
    weights, and the lock sees to it that none reads half an update.

    `network`, `read` and `update` are `tf.function`s, compiled before any thread starts.
    """

    def __init__(
        self,
        network: Network,
        read: Callable[[], Tensors],
        update: Callable[[Any, float], None],
        reading: Lock,
        writing: Lock,
    ) -> None:
        """One `threading.Lock` can serve for both. With `speed/lock.py`, readers may overlap."""
        self._network, self._read, self._update = network, read, update
        self.reading, self.writing = reading, writing
        self.updates = 0  # For the logs.

    def decide(self, states: States) -> Outputs:
        with self.reading:
            return self._network(states)

    def snapshot(self) -> Tensors:
        """A copy of the weights, which later updates do not change."""
        with self.reading:
            return self._read()

    def apply(self, gradients: Any, rate: float) -> None:
        with self.writing:
            self._update(gradients, rate)
            self.updates += 1
