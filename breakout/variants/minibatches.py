"""Replaces a rollout's one batch by several, for more updates from the same steps."""

from collections.abc import Callable

import numpy as np

from breakout.a3c.rollout import Batch, Rollout
from breakout.runtime import tf


def minibatches(
    make_batches: Callable[[Rollout], list[Batch]], count: int, by_game: bool, rollout: Rollout
) -> list[Batch]:
    """Each step is in one batch. Neighbouring steps look alike, so they are dealt out like cards.

    An LSTM needs each game's steps in a row, so it has whole games dealt out.
    """
    (whole,) = make_batches(rollout)
    rows = np.arange(rollout.rewards.size).reshape(rollout.rewards.shape)
    hands = [(rows[:, i::count] if by_game else rows[i::count]).ravel() for i in range(count)]

    def take(hand: np.ndarray) -> Batch:
        batch: Batch = tf.nest.map_structure(lambda array: array[hand], whole)
        return batch

    return [take(hand) for hand in hands if len(hand)]


def epochs(
    make_batches: Callable[[Rollout], list[Batch]], count: int, rollout: Rollout
) -> list[Batch]:
    """Learn from each batch several times. Only the clipped loss is safe for that."""
    return make_batches(rollout) * count
