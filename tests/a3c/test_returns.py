import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breakout.a3c.returns import n_step_returns
from breakout.a3c.rollout import Rollout
from breakout.variants.gae import lambda_returns


def slow_return(t, rewards, values, last_value, ended, cutoff_values, discount, gae_lambda):
    """The value plus the discounted sum of one-step errors, written forwards."""
    total = values[t]
    for k in range(t, len(rewards)):
        following = values[k + 1] if k + 1 < len(rewards) else last_value
        error = rewards[k] + discount * (cutoff_values[k] if ended[k] else following) - values[k]
        total += (discount * gae_lambda) ** (k - t) * error
        if ended[k]:
            break
    return total


@given(st.integers(0, 999), st.integers(1, 12), st.floats(0, 1), st.floats(0, 1))
def test_returns_match_a_slow_version(seed, length, discount, gae_lambda):
    random = np.random.default_rng(seed)
    rewards, values, cutoffs = random.normal(size=(3, length, 3))
    last, ended = random.normal(size=3), random.random((length, 3)) < 0.2
    next_values = np.where(ended, cutoffs, np.vstack([values[1:], last]))
    rollout = Rollout({}, None, None, rewards, values, next_values, ended)
    for returns, weight in (
        (lambda_returns(rollout, discount, gae_lambda), gae_lambda),
        (n_step_returns(rollout, discount), 1),
    ):
        for t, game in np.ndindex(length, 3):
            arrays = (array[..., game] for array in (rewards, values, last, ended, cutoffs))
            slow = slow_return(t, *arrays, discount, weight)
            assert returns[t, game] == pytest.approx(slow, abs=1e-4)


def test_the_n_step_return_by_hand():
    ones = np.ones((3, 1))
    rollout = Rollout({}, None, None, ones, 99 * ones, np.array([[99], [99], [8]]), ones < 0)
    assert n_step_returns(rollout, 0.5).ravel().tolist() == [2.75, 3.5, 5.0]
