"""From rewards to the targets of learning."""

import numpy as np

from breakout.games.spec import Array


def lambda_returns(
    rewards: Array,
    values: Array,
    last_values: Array,
    ended: Array,
    cutoff_values: Array,
    discount: float,
    gae_lambda: float,
) -> Array:
    """The return of each step; subtracting `values` gives its advantage.

        R[t] = r[t] + discount * ((1 - lambda) * V[t+1] + lambda * R[t+1])

    A lambda of 1 gives the n-step return of Mnih et al. (2016), algorithm S3. Less gives
    generalised advantage estimation (Schulman et al., 2016, equation 16).

    Args:
        rewards: (T, N), for T steps of N games.
        values: (T, N), the critic's value of the state before each step.
        last_values: (N,), its value of the state after the last step.
        ended: (T, N) bool, where the next step belongs to another episode.
        cutoff_values: (T, N), the future of an episode that ended. A real end has none, so 0.
            One that we cut off would have gone on, so the critic's value of where it stood.

    Returns:
        (T, N) float32.
    """
    returns = np.empty(rewards.shape, np.float32)
    future = last_values
    for t in reversed(range(len(rewards))):
        returns[t] = rewards[t] + discount * np.where(ended[t], cutoff_values[t], future)
        future = (1 - gae_lambda) * values[t] + gae_lambda * returns[t]
    return returns
