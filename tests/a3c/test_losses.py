import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import zscore

from breakout.a3c.distributions import Categorical
from breakout.a3c.loss import paper_loss
from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Batch
from breakout.runtime import tf
from breakout.variants.clipped import clipped_loss
from breakout.variants.textbook import textbook_loss

BETA = 0.03
RANDOM = np.random.default_rng(0)
LOGITS, VALUES = RANDOM.normal(size=(12, 4)), RANDOM.normal(size=12)
ACTIONS, RETURNS, ADVANTAGES = RANDOM.integers(4, size=12), *RANDOM.normal(size=(2, 12))
ACTING_LOGITS = LOGITS + RANDOM.normal(0, 0.4, LOGITS.shape)
ACTING = softmax(ACTING_LOGITS, axis=1)[np.arange(12), ACTIONS]
SUM, MEAN = {"reduction": tf.reduce_sum}, {"reduction": tf.reduce_mean}
CHAPTER = {"value_weight": 1, "as_printed": False}
LOSSES = {
    "paper": (paper_loss, SUM),
    "averaged_paper": (paper_loss, MEAN | {"value_weight": 0.2}),
    "clipped": (clipped_loss, MEAN | {"standardise_advantages": False}),
    "summed_clipped": (clipped_loss, SUM | {"standardise_advantages": False}),
    "standardised": (clipped_loss, MEAN | {"standardise_advantages": True}),
    "actor": (textbook_loss, SUM | CHAPTER | {"part": "actor"}),
    "averaged_actor": (textbook_loss, MEAN | CHAPTER | {"part": "actor"}),
    "critic": (textbook_loss, SUM | CHAPTER | {"part": "critic"}),
    "printed_critic": (textbook_loss, SUM | CHAPTER | {"part": "critic", "as_printed": True}),
}


def total_of(name, logits, values, acting, actions, returns, advantages):
    loss, numbers = LOSSES[name]
    batch = Batch({}, Categorical(acting), actions, tf.ones_like(returns), returns, advantages)
    numbers = {"value_weight": 0.5, "entropy_weight": BETA} | numbers
    return loss(Outputs(Categorical(logits), values, {}), batch, **numbers)[0]


def slow_loss(name, logits, values):
    total, count = 0.0, len(values)
    for i in range(count):
        policy = np.exp(logits[i]) / np.exp(logits[i]).sum()
        entropy = -sum(p * np.log(p) for p in policy)
        gain, error = np.log(policy[ACTIONS[i]]) * ADVANTAGES[i], (RETURNS[i] - values[i]) ** 2
        ratio = policy[ACTIONS[i]] / ACTING[i]
        advantage = zscore(ADVANTAGES)[i] if name == "standardised" else ADVANTAGES[i]
        clipped = min(ratio * advantage, min(max(ratio, 0.8), 1.2) * advantage)
        total += {
            "paper": -gain + 0.5 * error - BETA * entropy,
            "clipped": (-clipped + 0.5 * error - BETA * entropy) / count,
            "standardised": (-clipped + 0.5 * error - BETA * entropy) / count,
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
        tf.constant(x, tf.float32) for x in (LOGITS, VALUES, RETURNS, ADVANTAGES, ACTING_LOGITS)
    )
    with tf.GradientTape() as tape:
        tape.watch([logits, values])
        total = total_of(name, logits, values, acting, ACTIONS, returns, advantages)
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


@pytest.mark.parametrize("name", ["paper", "clipped"])
def test_a_saturated_policy_is_still_pushed_toward_a_good_action(name):
    logits, zeros = tf.constant([[200.0, -200.0]]), tf.zeros(1)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        total = total_of(name, logits, zeros, tf.stop_gradient(logits), [1], zeros, zeros + 1)
    np.testing.assert_allclose(tape.gradient(total, logits), [[1, -1]])


def test_the_chapters_guard_keeps_a_saturated_policy_finite():
    logits, zeros = tf.constant([[200.0, -200.0]]), tf.zeros(1)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        total = total_of("actor", logits, zeros, logits, [1], zeros, zeros + 1)
    assert float(total) == pytest.approx(-np.log(1e-10))
    np.testing.assert_array_equal(tape.gradient(total, logits), [[0, 0]])


def clipped_with(rewards, advantages):
    arrays = ACTING_LOGITS, rewards, RETURNS, advantages, LOGITS, VALUES
    acting, *targets, logits, values = (tf.constant(x, tf.float32) for x in arrays)
    batch = Batch({}, Categorical(acting), ACTIONS, *targets)
    return clipped_loss(Outputs(Categorical(logits), values, {}), batch, 0, 0, tf.reduce_mean, True)


def test_the_clipped_share_and_the_divergence():
    ratios = softmax(LOGITS, axis=1)[np.arange(12), ACTIONS] / ACTING
    _, terms = clipped_with(np.ones(12), ADVANTAGES)
    assert float(terms["clip_fraction"]) == pytest.approx(np.mean(abs(ratios - 1) > 0.2))
    assert float(terms["approx_kl"]) == pytest.approx(np.mean(ratios - 1 - np.log(ratios)), 1e-4)


def test_the_critics_noise_is_not_standardised_until_something_is_paid():
    noise = 0.003 * zscore(ADVANTAGES)
    paid, unpaid = (float(clipped_with(x, noise)[0]) for x in (np.eye(12)[3], np.zeros(12)))
    assert unpaid == pytest.approx(paid / 100, rel=1e-3)
