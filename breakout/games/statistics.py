"""What a game looks like under random play, for the network to normalise its inputs by."""

from typing import NamedTuple

import numpy as np

from breakout.games.batch import Games
from breakout.games.spec import Array, picture_axes

STEPS = 4000
MAX_NUMBERS = 30_000_000  # Of a large picture, fewer steps are kept.
# Random play drags on. Over a longer horizon, its returns would dwarf a good player's.
MAX_DISCOUNT = 0.99
DEVIATION_FLOOR = 2.0  # Grey levels. Keeps a pixel that never changed from being divided by 0.


class Statistics(NamedTuple):
    mean: Array  # Of each input.
    deviation: Array
    reward_scale: float = 1.0


def measure(games: Games, random: np.random.Generator, discount: float) -> Statistics:
    """Each input's mean and spread, and the size of the returns. Leaves the games restarted."""
    samples: list[Array] = []
    returns, running = [], np.zeros(games.count)
    discount = min(discount, MAX_DISCOUNT)
    for _ in range(-(-STEPS // games.count)):
        masks = games.states().get("action_mask")
        step = games.step(games.actions.at_random(games.count, random, masks))
        if games.spec.kind.stacks_frames:  # The newest frame stands for all four.
            samples.append(games.observations[:, -1].copy())
        elif len(samples) * games.observations.size < MAX_NUMBERS:
            samples.append(games.observations)
        returns.append((running := discount * running + step.rewards, step.rewards))
        running = np.where(step.restarted, 0, running)
    games.restart()
    seen = np.concatenate(samples)
    precision = np.float32 if seen.dtype == np.uint8 else np.float64
    mean, deviation = seen.mean(axis=0, dtype=precision), seen.std(axis=0, dtype=precision)
    if seen.dtype == np.uint8:
        deviation += DEVIATION_FLOOR
    elif picture_axes(seen.shape[1:]):
        deviation += DEVIATION_FLOOR / 255 * (np.ptp(seen) or 1)
    else:
        deviation[np.ptp(seen, axis=0) == 0] = 1
    return Statistics(mean, deviation, _reward_scale(*np.swapaxes(returns, 0, 1)))


def _reward_scale(returns: Array, rewards: Array) -> float:
    """Brings returns to a spread of about 1. A rare reward counts for at most 1."""
    return 1 / (float(max(returns.std(), np.abs(rewards).max())) or 1)
