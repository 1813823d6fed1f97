import numpy as np
import pytest

from breakout import Settings
from breakout.a3c import losses
from breakout.a3c.losses import Targets
from breakout.runtime import tf

BETA = 0.03
RANDOM = np.random.default_rng(0)
LOGITS, VALUES = RANDOM.normal(size=(12, 4)), RANDOM.normal(size=12)
ACTIONS, RETURNS, ADVANTAGES = RANDOM.integers(4, size=12), *RANDOM.normal(size=(2, 12))
ACTING = np.exp(LOGITS[np.arange(12), ACTIONS] + RANDOM.normal(0, 0.3, 12)) / np.exp(LOGITS).sum(1)
LOSSES = {
    "paper": (losses.paper, {"preset": "paper"}),
    "averaged_paper": (losses.paper, {"value_weight": 0.2}),
    "clipped": (losses.clipped, {}),
    "summed_clipped": (losses.clipped, {"preset": "paper"}),
    "actor": (losses.actor, {"preset": "textbook"}),
    "averaged_actor": (losses.actor, {}),
    "critic": (losses.critic, {"preset": "textbook"}),
    "printed_critic": (losses.critic, {"preset": "textbook", "as_printed": True}),
}


def total_of(name, logits, values, targets):
    loss, settings = LOSSES[name]
    return loss(logits, values, targets, Settings(entropy_weight=BETA, **settings))[0]


def slow_loss(name, logits, values):
    total, count = 0.0, len(values)
    for i in range(count):
        policy = np.exp(logits[i]) / np.exp(logits[i]).sum()
        entropy = -sum(p * np.log(p) for p in policy)
        gain, error = np.log(policy[ACTIONS[i]]) * ADVANTAGES[i], (RETURNS[i] - values[i]) ** 2
        ratio = policy[ACTIONS[i]] / ACTING[i]
        clipped = min(ratio * ADVANTAGES[i], min(max(ratio, 0.8), 1.2) * ADVANTAGES[i])
        total += {
            "paper": -gain + 0.5 * error - BETA * entropy,
            "clipped": (-clipped + 0.5 * error - BETA * entropy) / count,
            "averaged_paper": (-gain + 0.2 * error - BETA * entropy) / count,
            "summed_clipped": -clipped + 0.5 * error - BETA * entropy,
            "averaged_actor": (-gain - BETA * entropy) / count,
            "actor": -gain - BETA * entropy,
            "critic": error / count,
            "printed_critic": sum((r - values[i]) ** 2 for r in RETURNS) / count**2,
        }[name]
    return total


def finite_differences(function, point):
    gradient = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = 1e-6
        gradient[index] = (function(point + nudge) - function(point - nudge)) / 2e-6
    return gradient


@pytest.mark.parametrize("name", LOSSES)
def test_value_and_gradients_match_a_slow_version(name):
    logits, values, returns, advantages, acting = (
        tf.constant(x, tf.float32) for x in (LOGITS, VALUES, RETURNS, ADVANTAGES, np.log(ACTING))
    )
    with tf.GradientTape() as tape:
        tape.watch([logits, values])
        total = total_of(name, logits, values, Targets(ACTIONS, returns, advantages, acting))
    gradients = tape.gradient(total, [logits, values], unconnected_gradients="zero")

    assert float(total) == pytest.approx(slow_loss(name, LOGITS, VALUES), rel=1e-5)
    by_logits = finite_differences(lambda x: slow_loss(name, x, VALUES), LOGITS)
    by_values = finite_differences(lambda x: slow_loss(name, LOGITS, x), VALUES)
    np.testing.assert_allclose(gradients[0], by_logits, atol=1e-5)
    np.testing.assert_allclose(gradients[1], by_values, atol=1e-5)


def test_the_sample_has_ratios_on_both_sides_of_the_clip():
    ratios = np.exp(LOGITS[np.arange(12), ACTIONS]) / np.exp(LOGITS).sum(1) / ACTING
    assert ratios.min() < 0.8
    assert ratios.max() > 1.2


@pytest.mark.parametrize("name", LOSSES)
def test_a_saturated_policy_has_finite_gradients(name):
    logits, zeros = tf.constant([[200.0, -200.0]]), tf.zeros(1)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        total = total_of(name, logits, zeros, Targets([1], zeros, zeros + 1, zeros))
    assert np.isfinite(total)
    assert np.isfinite(tape.gradient(total, logits, unconnected_gradients="zero")).all()
