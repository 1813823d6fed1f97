import numpy as np
import pytest

from breakout import Settings
from breakout.a3c.learner import Learner
from breakout.a3c.losses import Targets
from breakout.a3c.rollout import Batch
from breakout.storage.checkpoint import RunState
from breakout.training.counters import MOMENTS, Counters, RolloutReport
from tests.helpers import make_agent, random_frames


def test_explained_variance_is_over_the_last_100_rollouts_together():
    settings, network = Settings(preset="paper"), make_agent("paper").network
    learner, counters = Learner(network, settings), Counters(settings, RunState())
    weights = [variable.numpy() for variable in network.variables]

    def figures_after(returns, times=1):
        """Rollouts of two steps, in which the critic is wrong by 0.5 each way."""
        targets = Targets(np.int32([0, 1]), *np.float32([returns, [0.5, -0.5], [0, 0]]))
        batch = Batch(random_frames(2), np.zeros((2, 1, 0), np.float32), targets)
        _, metrics = learner.gradients(0, weights, batch)
        for _ in range(times):
            counters.add(RolloutReport(2, [], dict(metrics)))
        counters.collect()
        return counters.progress({}).figures

    assert "explained_variance" not in figures_after([1, 1])
    figures = figures_after([5, 5])
    assert figures["explained_variance"] == pytest.approx(1 - 0.25 / 4)
    assert not set(MOMENTS) & set(figures)
    assert figures_after([2, 4], times=100)["explained_variance"] == pytest.approx(1 - 0.25 / 1)
