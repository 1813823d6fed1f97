"""Changing A3C from one file: an extra head, a loss that trains it, and other returns.

python run_a3c.py --game CartPole-v1 --steps 100k --network examples/homework.py:network \\
    --loss examples/homework.py:loss --returns examples/homework.py:returns
"""

from typing import Any

import numpy as np
import tensorflow as tf
from keras import KerasTensor, layers


def network(x: KerasTensor) -> tuple[KerasTensor, dict[str, KerasTensor]]:
    """The features, and a head that predicts the next reward, as in Jaderberg et al. (2017)."""
    x = layers.Dense(64, activation="tanh")(layers.Flatten()(x))
    features = layers.Dense(64, activation="tanh")(x)
    return features, {"reward": layers.Dense(1, name="reward")(features)}


def loss(outputs: Any, batch: Any, entropy_weight: float) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    """A3C's loss, plus the new head's error. An argument named after a setting gets its value."""
    policy = -tf.reduce_mean(outputs.policy.log_probability(batch.actions) * batch.advantages)
    value = tf.reduce_mean(tf.square(batch.returns - outputs.values))
    entropy = tf.reduce_mean(outputs.policy.entropy())
    reward = tf.reduce_mean(tf.square(batch.rewards - outputs.extra["reward"][:, 0]))
    total = policy + 0.5 * value - entropy_weight * entropy + reward
    return total, {"policy_loss": policy, "value_loss": value, "reward_loss": reward}


def returns(rollout: Any, discount: float) -> Any:
    """Each step looks five rewards ahead, and then trusts the critic. Every array is (T, N)."""
    estimate = rollout.rewards + discount * rollout.next_values  # One reward ahead.
    for _ in range(4):  # Each round puts the next step's estimate in place of the critic's.
        following = np.concatenate([estimate[1:], rollout.next_values[-1:]])
        future = np.where(rollout.ended, rollout.next_values, following)
        estimate = rollout.rewards + discount * future
    return estimate
