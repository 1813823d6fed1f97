"""Replaces the n-step returns by generalised advantage estimation (Schulman et al., 2016).

Mixing the critic's value in at every step lets a rollout be longer without being noisier.
"""

import numpy as np

from breakout.a3c.rollout import Rollout
from breakout.games.spec import Array


def lambda_returns(rollout: Rollout, discount: float, gae_lambda: float) -> Array:
    """R[t] = r[t] + discount * ((1 - lambda) * V[t+1] + lambda * R[t+1]), as (T, N).

    A lambda of 1 gives the n-step returns.
    """
    returns = np.empty(rollout.rewards.shape, np.float32)
    for t in reversed(range(len(returns))):
        future = rollout.next_values[t]
        if t + 1 < len(returns):
            mixed = (1 - gae_lambda) * future + gae_lambda * returns[t + 1]
            future = np.where(rollout.ended[t], future, mixed)
        returns[t] = rollout.rewards[t] + discount * future
    return returns
