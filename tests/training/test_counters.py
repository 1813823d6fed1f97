import numpy as np
import pytest

from breakout import Settings
from breakout.storage.checkpoint import RunState
from breakout.training.progress import MOMENTS, Counters, RolloutReport
from tests.helpers import make_agent, make_parts, random_batch


def test_explained_variance_is_over_the_last_100_rollouts_together():
    agent, counters = make_agent("paper"), Counters(Settings(), RunState())
    parts = make_parts(agent, preset="paper")

    def figures_after(returns, times=1):
        """Rollouts of two steps, in which the critic is wrong by 0.5 each way."""
        batch = random_batch(agent, 2)
        batch = batch._replace(returns=np.float32(returns), advantages=np.float32([0.5, -0.5]))
        _, metrics = parts.learner.gradients(parts.shared.snapshot(), batch)
        for _ in range(times):
            counters.add(0, RolloutReport(2, [], dict(metrics)))
        list(counters.collect({}))
        return counters.progress({}).figures

    assert "explained_variance" not in figures_after([1, 1])
    figures = figures_after([5, 5])
    assert figures["explained_variance"] == pytest.approx(1 - 0.25 / 4)
    assert not set(MOMENTS) & set(figures)
    assert figures_after([2, 4], times=100)["explained_variance"] == pytest.approx(1 - 0.25 / 1)
