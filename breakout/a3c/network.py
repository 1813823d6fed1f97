"""The actor-critic. This Keras model is what acts, learns and is saved: edit it and train."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from breakout.a3c.distributions import Distribution
from breakout.games.spec import States
from breakout.runtime import keras, tf

layers = keras.layers
Tensor: TypeAlias = keras.KerasTensor
Initializer = Callable[..., keras.Initializer]  # Draws first weights. Orthogonal ones use `gain`.


def convolutional(x: Tensor, init: Initializer) -> Any:
    """The paper's network, from (84, 84, 4) to 256 features.

    To add a head, return `features, {"name": head}`. A loss finds it in `outputs.extra`.
    """
    x = layers.Conv2D(16, 8, 4, activation="relu", kernel_initializer=init(), name="conv1")(x)
    x = layers.Conv2D(32, 4, 2, activation="relu", kernel_initializer=init(), name="conv2")(x)
    x = layers.Flatten()(x)
    return layers.Dense(256, activation="relu", kernel_initializer=init(), name="hidden")(x)


def dense(x: Tensor, init: Initializer, name: str = "dense") -> Any:
    """For observations that are a vector, such as CartPole's.

    `build_agent.py` calls this twice: as in the paper's section 9, actor and critic share nothing.
    """
    x = layers.Dense(64, activation="tanh", kernel_initializer=init(), name=f"{name}1")(x)
    return layers.Dense(64, activation="tanh", kernel_initializer=init(), name=f"{name}2")(x)


def actor_critic(
    inputs: Any,
    for_policy: Tensor,
    for_value: Tensor,
    extra: list[Tensor],
    policy_size: int,
    init: Initializer,
) -> keras.Model:
    """Two heads: the policy, pi(a | s), and the value, V(s). On Atari they share features."""
    policy = layers.Dense(policy_size, kernel_initializer=init(gain=0.01), name="policy")(
        for_policy
    )
    value = layers.Dense(1, kernel_initializer=init(gain=1), name="value")(for_value)
    return keras.Model(inputs, [policy, value, *extra], name="a3c")


class Outputs(NamedTuple):
    """What the model says about B states."""

    policy: Distribution
    values: tf.Tensor  # (B,)
    extra: dict[str, tf.Tensor]  # Any further heads, by name.


Network = Callable[[States], Outputs]


def as_network(
    model: Callable[[Any], Any], distribution: Callable[[Any], Distribution], heads: list[str]
) -> Network:
    """The model as a function of states, with its outputs named."""

    def network(states: States) -> Outputs:
        policy, value, *extra = model(states["observations"])
        return Outputs(distribution(policy), value[:, 0], dict(zip(heads, extra, strict=True)))

    return network
