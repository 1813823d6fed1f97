"""Replaces the loss's policy term by the clipped ratio of PPO (Schulman et al., 2017, equation 7).

Other threads move the policy while a rollout is played. The ratio corrects for that, and the clip
stops pushing an action that they have already pushed far. At a ratio of 1, the gradient is A3C's.
"""

from breakout.a3c.loss import Reduction, Result
from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Batch
from breakout.runtime import tf

RATIO_CLIP = 0.2
UNPAID_SPREAD = 0.3


def clipped_loss(
    outputs: Outputs,
    batch: Batch,
    value_weight: float,
    entropy_weight: float,
    reduction: Reduction,
    standardise_advantages: bool,
) -> Result:
    advantages = batch.advantages
    if standardise_advantages:  # Small differences then teach as much as large ones.
        advantages -= tf.reduce_mean(advantages)
        spread = tf.math.reduce_std(advantages) + 1e-8
        # Where nothing was paid, they may be only the critic's noise, which must stay small.
        is_paid = tf.reduce_any(batch.rewards != 0)
        advantages /= tf.where(is_paid, spread, tf.maximum(spread, UNPAID_SPREAD))
    then = batch.acting_policy.log_probability(batch.actions)
    log_ratio = outputs.policy.log_probability(batch.actions) - then
    ratio = tf.exp(log_ratio)
    clipped = tf.clip_by_value(ratio, 1 - RATIO_CLIP, 1 + RATIO_CLIP)
    policy = -reduction(tf.minimum(ratio * advantages, clipped * advantages))
    value = reduction(tf.square(batch.returns - outputs.values))
    total = policy + value_weight * value - entropy_weight * reduction(outputs.policy.entropy())
    return total, {
        "policy_loss": policy,
        "value_loss": value,
        "clip_fraction": tf.reduce_mean(tf.cast(ratio != clipped, tf.float32)),
        "approx_kl": tf.reduce_mean(ratio - 1 - log_ratio),  # How far the policy has moved.
    }
