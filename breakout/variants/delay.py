"""Replaces the weights that a gradient is taken at by older ones, to show what staleness does.

On a few cores, a gradient is hardly ever stale. With N + 1 workers all learning at once, as in
the paper, N updates land while each is computed.
"""

import collections

from breakout.a3c.learner import Learner, Tensors, Terms
from breakout.a3c.rollout import Batch


def delayed(learner: Learner, updates: int) -> Learner:
    # Each update follows one snapshot, so the oldest of these is that many updates behind.
    snapshots = collections.deque[Tensors](maxlen=updates + 1)

    def gradients(weights: Tensors, batch: Batch) -> tuple[Tensors, Terms]:
        snapshots.append(weights)
        found, terms = learner.gradients(snapshots[0], batch)
        terms["gradient_staleness"] += len(snapshots) - 1
        return found, terms

    return learner._replace(gradients=gradients)
