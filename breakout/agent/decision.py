"""What the network answers, and how an action is drawn from the answer."""

from typing import NamedTuple

import numpy as np

from breakout.games.spec import Array


class Decision(NamedTuple):
    log_policy: Array  # (N, actions) logarithms of the probabilities
    values: Array  # (N,)
    state: Array  # (N, 512) for a recurrent agent, else (N, 0)


def sample_actions(log_policy: Array, random: np.random.Generator) -> Array:
    """Draw an action per row. The largest of log p plus Gumbel noise is distributed as p.

    Unlike `random.choice`, this cannot fail when rounding keeps p from summing to 1.
    """
    actions: Array = np.argmax(log_policy + random.gumbel(size=log_policy.shape), axis=-1)
    return actions
