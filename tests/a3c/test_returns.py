import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breakout.a3c.returns import lambda_returns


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
    arrays = rewards, values, last, ended, cutoffs
    returns = lambda_returns(*arrays, discount, gae_lambda)
    for t, game in np.ndindex(length, 3):
        slow = slow_return(t, *(array[..., game] for array in arrays), discount, gae_lambda)
        assert returns[t, game] == pytest.approx(slow, abs=1e-4)


def test_lambda_of_one_is_the_n_step_return():
    ones, nothing = np.ones((3, 1)), np.zeros((3, 1))
    returns = lambda_returns(ones, 99 * ones, np.array([8.0]), nothing > 0, nothing, 0.5, 1.0)
    assert returns.ravel().tolist() == [2.75, 3.5, 5.0]
