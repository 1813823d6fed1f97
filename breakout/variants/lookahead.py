"""Replaces the snapshot of the weights by a forecast, after DANA (Hakimi et al., 2019).

Among many workers, a gradient arrives several updates late, and momentum then overshoots. So
workers differentiate the weights as they will probably be by then.
"""

from collections.abc import Callable
from typing import Any

from breakout.a3c.learner import Tensors
from breakout.a3c.shared_model import SharedModel
from breakout.runtime import keras, tf

MAX_UPDATES_AHEAD = 10  # Adam's momentum says nothing about later ones.
WARM_UP_UPDATES = 60  # For each update ahead.


def updates_ahead(threads: int) -> int:
    """About a third of the threads are taking a gradient at any moment."""
    return min(threads // 3, MAX_UPDATES_AHEAD)


def forecast(ahead: int, before: Tensors, after: Tensors) -> Tensors:
    """Momentum makes the next updates much like the last."""
    return [new + ahead * (new - old) for old, new in zip(before, after, strict=True)]


def update(
    plain: Callable[[Tensors, float], None],
    optimizer: keras.Optimizer,
    ahead: int,
    gradients: Tensors,
    rate: float,
) -> None:
    """The first gradients all push one way, before any has landed. So start slowly."""
    count = tf.cast(optimizer.iterations + 1, tf.float32)
    plain(gradients, rate * tf.minimum(1.0, count / (WARM_UP_UPDATES * ahead)))


class LookaheadModel(SharedModel):
    def __init__(self, *parts: Any, forecast: Callable[[Tensors, Tensors], Tensors]) -> None:
        super().__init__(*parts)
        self._forecast, self._before = forecast, Tensors()

    def snapshot(self) -> Tensors:
        with self.reading:
            before, after = self._before, self._read()
        return self._forecast(before, after) if before else after

    def apply(self, gradients: Any, rate: float) -> None:
        with self.writing:
            self._before = self._read()
            self._update(gradients, rate)
            self.updates += 1
