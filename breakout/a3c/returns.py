"""From rewards to the targets of learning.

The default replaces these returns by `variants/gae.py`. To train with these: `--gae-lambda 1`.
"""

import numpy as np

from breakout.a3c.rollout import Rollout
from breakout.games.spec import Array


def n_step_returns(rollout: Rollout, discount: float) -> Array:
    """(T, N) the discounted rewards from each step on. The critic stands in for the rest."""
    returns = np.empty(rollout.rewards.shape, np.float32)
    # S3: R = 0 for terminal s_t, and V(s_t) for any other. `Worker.play` has set those zeros.
    future = rollout.next_values[-1]
    for t in reversed(range(len(returns))):  # S3: for i in t - 1, ..., t_start
        # With many games, an episode may end inside the rollout. No return reaches past that.
        future = np.where(rollout.ended[t], rollout.next_values[t], future)
        returns[t] = rollout.rewards[t] + discount * future  # S3: R <- r_i + gamma R
        future = returns[t]
    return returns
