"""The losses. Each takes B steps: logits (B, actions), values (B,) and their targets."""

from collections.abc import Callable
from typing import NamedTuple

from breakout.runtime import tf

RATIO_CLIP = 0.2


class Targets(NamedTuple):
    """What a rollout says about each of its B steps."""

    actions: tf.Tensor  # (B,) int32
    returns: tf.Tensor  # (B,)
    advantages: tf.Tensor  # (B,)
    acting_log_probabilities: tf.Tensor  # (B,) of each action, when it was chosen


# Logits, values, targets and the entropy weight give the total to minimise and its named terms.
Terms = dict[str, tf.Tensor]
Loss = Callable[[tf.Tensor, tf.Tensor, Targets, float], tuple[tf.Tensor, Terms]]


def entropy(logits: tf.Tensor) -> tf.Tensor:
    """(B,) uncertainty of the policy. Rewarding it keeps the agent exploring."""
    log_policy = tf.nn.log_softmax(logits)
    return -tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=1)


def of_actions(per_action: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """(B,) entries of (B, actions) that belong to the actions taken."""
    return tf.reduce_sum(per_action * tf.one_hot(actions, per_action.shape[1]), axis=1)


def paper_loss(
    logits: tf.Tensor, values: tf.Tensor, targets: Targets, entropy_weight: float
) -> tuple[tf.Tensor, Terms]:
    """Mnih et al. (2016), algorithm S3, summed over the rollout."""
    log_probabilities = of_actions(tf.nn.log_softmax(logits), targets.actions)
    # The advantage only weighs the action. Its gradient would teach the critic to flatter.
    policy = -tf.reduce_sum(log_probabilities * tf.stop_gradient(targets.advantages))
    value = tf.reduce_sum(tf.square(targets.returns - values))
    total = policy + 0.5 * value - entropy_weight * tf.reduce_sum(entropy(logits))
    return total, {"policy_loss": policy, "value_loss": value}


def clipped_loss(
    logits: tf.Tensor, values: tf.Tensor, targets: Targets, entropy_weight: float
) -> tuple[tf.Tensor, Terms]:
    """The mean loss, with the clipped ratio of Schulman et al. (2017), equation 7.

    Other threads move the policy while a rollout is played. The ratio corrects for that, and
    the clip stops pushing an action that they have already pushed far. At a ratio of 1, the
    policy term has the paper's gradient.
    """
    log_probabilities = of_actions(tf.nn.log_softmax(logits), targets.actions)
    ratio = tf.exp(log_probabilities - targets.acting_log_probabilities)
    clipped_ratio = tf.clip_by_value(ratio, 1 - RATIO_CLIP, 1 + RATIO_CLIP)
    advantages = tf.stop_gradient(targets.advantages)
    policy = -tf.reduce_mean(tf.minimum(ratio * advantages, clipped_ratio * advantages))
    value = tf.reduce_mean(tf.square(targets.returns - values))
    total = policy + 0.5 * value - entropy_weight * tf.reduce_mean(entropy(logits))
    return total, {"policy_loss": policy, "value_loss": value}


def textbook_actor_loss(
    logits: tf.Tensor, values: tf.Tensor, targets: Targets, entropy_weight: float
) -> tuple[tf.Tensor, Terms]:
    """The chapter's actor loss, with its guard against the logarithm of 0."""
    policy = tf.nn.softmax(logits)
    log_policy = tf.math.log(policy + 1e-10)
    gain = of_actions(log_policy, targets.actions) * tf.stop_gradient(targets.advantages)
    total = -tf.reduce_sum(gain) + entropy_weight * tf.reduce_sum(policy * log_policy)
    return total, {"policy_loss": total}


def textbook_critic_loss(
    logits: tf.Tensor, values: tf.Tensor, targets: Targets, entropy_weight: float
) -> tuple[tf.Tensor, Terms]:
    """The critic loss that the chapter means."""
    total = tf.reduce_mean(tf.square(targets.returns - values))
    return total, {"value_loss": total}


def printed_critic_loss(
    logits: tf.Tensor, values: tf.Tensor, targets: Targets, entropy_weight: float
) -> tuple[tf.Tensor, Terms]:
    """Erratum 1: a row minus a column pairs every value with every return."""
    return textbook_critic_loss(logits, values[:, None], targets, entropy_weight)


LOSSES: dict[str, Loss] = {
    "paper": paper_loss,
    "clipped": clipped_loss,
    "actor": textbook_actor_loss,
    "critic": textbook_critic_loss,
    "printed_critic": printed_critic_loss,
}
