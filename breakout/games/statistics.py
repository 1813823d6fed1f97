"""What a game looks like under random play, for the network to normalise its inputs by."""

import numpy as np

from breakout.games.batch import Games
from breakout.games.spec import Array, Statistics, picture_axes

STEPS = 4000
MAX_NUMBERS = 30_000_000  # Of a large picture, fewer steps are kept.
DEVIATION_FLOOR = 2.0  # Grey levels. Keeps a pixel that never changed from being divided by 0.


def measure(games: Games, random: np.random.Generator, discount: float) -> Statistics:
    """Each input's mean and spread, and the size of the returns. Leaves the games restarted."""
    stacked = games.spec.pipeline != "gymnasium"  # Then the newest frame stands for all four.
    frames: list[Array] = []
    returns, running = [], np.zeros(games.count)
    for _ in range(-(-STEPS // games.count)):
        step = games.step(random.integers(len(games.pipeline.action_names), size=games.count))
        if stacked or len(frames) * games.frames.size < MAX_NUMBERS:
            frames.append(games.frames[:, -1].copy() if stacked else games.frames)
        returns.append((running := discount * running + step.rewards, step.rewards))
        running = np.where(step.game_over | step.truncated, 0, running)
    games.restart()
    seen = np.concatenate(frames)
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
