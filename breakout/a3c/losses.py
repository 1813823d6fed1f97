"""The losses. Each takes B steps: logits (B, actions), values (B,) and their targets."""

from collections.abc import Callable
from typing import NamedTuple

from breakout.runtime import tf
from breakout.settings import Settings

RATIO_CLIP = 0.2


class Targets(NamedTuple):
    """What a rollout says about each of its B steps. These are constants, with no gradient."""

    actions: tf.Tensor  # (B,) int32
    returns: tf.Tensor  # (B,)
    advantages: tf.Tensor  # (B,)
    acting_log_probabilities: tf.Tensor  # (B,) of each action, when it was chosen


# A loss gives the total to minimise, and its named terms for the logs.
Result = tuple[tf.Tensor, dict[str, tf.Tensor]]
Loss = Callable[[tf.Tensor, tf.Tensor, Targets, Settings], Result]


def paper(logits: tf.Tensor, values: tf.Tensor, targets: Targets, settings: Settings) -> Result:
    """A3C's own loss: Mnih et al. (2016), algorithm S3."""
    gain = of_actions(tf.nn.log_softmax(logits), targets) * targets.advantages
    return combine(gain, tf.square(targets.returns - values), entropy(logits), settings)


def clipped(logits: tf.Tensor, values: tf.Tensor, targets: Targets, settings: Settings) -> Result:
    """The same with the clipped ratio of Schulman et al. (2017), equation 7.

    Other threads move the policy while a rollout is played. The ratio corrects for that, and
    the clip stops pushing an action that they have already pushed far. At a ratio of 1, the
    gradient is the paper's.
    """
    log_probabilities = of_actions(tf.nn.log_softmax(logits), targets)
    ratio = tf.exp(log_probabilities - targets.acting_log_probabilities)
    clipped_ratio = tf.clip_by_value(ratio, 1 - RATIO_CLIP, 1 + RATIO_CLIP)
    gain = tf.minimum(ratio * targets.advantages, clipped_ratio * targets.advantages)
    return combine(gain, tf.square(targets.returns - values), entropy(logits), settings)


def actor(logits: tf.Tensor, values: tf.Tensor, targets: Targets, settings: Settings) -> Result:
    """The chapter's actor loss, with its guard against the logarithm of 0."""
    policy = tf.nn.softmax(logits)
    log_policy = tf.math.log(policy + 1e-10)
    gain = of_actions(log_policy, targets) * targets.advantages
    bonus = -tf.reduce_sum(policy * log_policy, axis=1)
    total = -over_steps(gain + settings.entropy_weight * bonus, settings)
    return total, {"policy_loss": total}


def critic(logits: tf.Tensor, values: tf.Tensor, targets: Targets, settings: Settings) -> Result:
    """The chapter's critic loss, which is a mean even where its actor's is a sum."""
    if settings.as_printed:  # Erratum 1: a row minus a column pairs every value with every return.
        values = values[:, None]
    error = tf.reduce_mean(tf.square(targets.returns - values))
    return settings.value_weight * error, {"value_loss": error}


# By the names of `--loss`. Several are applied in turn, each by an optimizer of its own.
LOSSES = {"paper": [paper], "clipped": [clipped], "textbook": [actor, critic]}


def combine(gain: tf.Tensor, error: tf.Tensor, entropy: tf.Tensor, settings: Settings) -> Result:
    policy, value = -over_steps(gain, settings), over_steps(error, settings)
    bonus = settings.entropy_weight * over_steps(entropy, settings)
    total = policy + settings.value_weight * value - bonus
    return total, {"policy_loss": policy, "value_loss": value}


def over_steps(terms: tf.Tensor, settings: Settings) -> tf.Tensor:
    return tf.reduce_sum(terms) if settings.reduction == "sum" else tf.reduce_mean(terms)


def entropy(logits: tf.Tensor) -> tf.Tensor:
    """(B,) uncertainty of the policy. Rewarding it keeps the agent exploring."""
    log_policy = tf.nn.log_softmax(logits)
    return -tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=1)


def of_actions(per_action: tf.Tensor, targets: Targets) -> tf.Tensor:
    """(B,) entries of (B, actions) that belong to the actions taken."""
    return tf.reduce_sum(per_action * tf.one_hot(targets.actions, per_action.shape[1]), axis=1)
