"""What a game looks like under random play, for the network to normalise its inputs by."""

import numpy as np

from breakout.games.batch import Games
from breakout.games.spec import Statistics

STEPS = 4000
DEVIATION_FLOOR = 2.0  # Grey levels. Keeps a pixel that never changed from being divided by 0.


def measure(games: Games, random: np.random.Generator) -> Statistics:
    """Each pixel's mean and spread. Leaves the games restarted."""
    frames = []
    for _ in range(-(-STEPS // games.count)):
        games.step(random.integers(len(games.pipeline.action_names), size=games.count))
        frames.append(games.frames[:, -1].copy())
    games.restart()
    seen = np.concatenate(frames)
    deviation = seen.std(axis=0, dtype=np.float32) + DEVIATION_FLOOR
    return Statistics(seen.mean(axis=0, dtype=np.float32), deviation)
