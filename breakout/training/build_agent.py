"""The agent that a launch begins with: from the checkpoint, from `init_from`, or new."""

import contextlib
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from breakout.a3c.network import Tensor, actor_critic, convolutional, dense
from breakout.agent.agent import HEAD_PREFIX, Agent, load
from breakout.errors import InputError
from breakout.games.actions import Actions, Controls
from breakout.games.batch import Games
from breakout.games.statistics import Statistics
from breakout.runtime import choose_device, keras, tf
from breakout.settings import Settings
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.keras_file import MAX_BYTES, check_architecture
from breakout.training.plan import Plan
from breakout.training.user_code import blaming
from breakout.variants.inputs import prepare
from breakout.variants.lstm import add_lstm


def build_agent(plan: Plan, games: Games, statistics: Statistics | None) -> Agent:
    settings, device = plan.settings, choose_device(plan.settings.device)
    if plan.checkpoint:
        spec, weights = plan.checkpoint.spec, plan.checkpoint.weights
    elif plan.start:
        start = load(plan.start, device)
        spec, weights = start.spec, start.model
    else:
        with tf.device(device):
            spec, weights = _new(plan, games, statistics)
    spec.check_fits(games)
    if not plan.checkpoint:
        check_trainable(weights)
        spec = replace(spec, deviation_scale=_first_scale(spec))
    scale = settings.reward_scale or spec.reward_scale
    spec = replace(
        spec, game=plan.game, preset=settings.preset, reward_scale=scale, has_critic=True
    )
    return Agent(spec, weights, device)


def _new(plan: Plan, games: Games, statistics: Statistics | None) -> tuple[AgentSpec, keras.Model]:
    settings, shape = plan.settings, games.observations.shape[1:]
    scales = plan.game.kind.scales_rewards and not settings.reward_clip
    spec = AgentSpec(
        plan.game,
        games.actions,
        settings.preset,
        normalised=settings.normalise,
        recurrent=settings.traits.has_memory,
        observation_shape=shape,
        reward_scale=statistics.reward_scale if statistics and scales else 1.0,
        steps_per_second=games.steps_per_second,
    )
    name = f"The network {settings.network or 'in network.py'}"
    with _seeded(settings.seed), blaming(name):
        observations = keras.Input(shape, dtype=games.observations.dtype.name, name="frames")
        statistics = statistics if settings.normalise else None
        network = plan.options.code.load("network")
        model = build_model(settings, observations, games.actions, statistics, network)
        check_architecture(model.to_json(), name)
    return spec, model


def _first_scale(spec: AgentSpec) -> float | None:
    """An agent of `init_from` keeps its own until the first update, which widens it again."""
    return (spec.deviation_scale or 1.0) if isinstance(spec.actions, Controls) else None


def build_model(
    settings: Settings,
    observations: Tensor,
    actions: Actions,
    statistics: Statistics | None,
    network: Callable[[Tensor], Any] | None = None,
) -> keras.Model:
    def init(gain: float = 2**0.5) -> keras.Initializer:
        if settings.initializer == "orthogonal":
            return keras.initializers.Orthogonal(gain)
        return keras.initializers.GlorotUniform()

    x = prepare(observations, statistics, settings.game_spec.kind.stacks_frames)
    x = keras.layers.Identity(name="prepared")(x)
    is_dense = not network and len(x.shape) == 2
    network = network or partial(dense if is_dense else convolutional, init=init)
    features, heads = _features_and_heads(network(x))
    extra = [keras.layers.Identity(name=HEAD_PREFIX + name)(head) for name, head in heads.items()]
    inputs, for_critic = observations, features
    if "lstm" in settings.traits.variants:
        memory, (features, *state) = add_lstm(features, actions, init)
        inputs, extra = [observations, *memory], [*state, *extra]
        for_critic = features
    elif is_dense:
        for_critic, _ = _features_and_heads(dense(x, init, "critic"))
    return actor_critic(inputs, features, for_critic, extra, actions.policy_size, init)


def check_trainable(model: keras.Model) -> None:
    """Acting and learning must see one function, which has no state but its weights."""
    if 4 * model.count_params() > 0.95 * MAX_BYTES:
        raise InputError(
            f"The network has {model.count_params():,} weights, so its file would be over "
            f"{MAX_BYTES:,} bytes. Use strides or pooling before the dense layer."
        )
    if not model.trainable_weights:
        raise InputError("Every layer of the network is frozen, so there is nothing to train.")
    for layer in model.layers:
        if layer.losses or layer.activity_regularizer:
            raise InputError(
                f"The layer {layer.name} has a regularizer, which A3C's loss does not include. "
                "Leave it out."
            )
    # Trying both modes finds every such layer, whatever its class.
    outputs = keras.Model(model.inputs, [keras.tree.flatten(x.output)[0] for x in model.layers])
    draws = np.random.default_rng(0)
    inputs = [draws.uniform(0, 255, (2, *x.shape[1:])).astype(x.dtype) for x in model.inputs]
    modes = (outputs(inputs, training=mode) for mode in (False, True))
    for layer, acting, learning in zip(model.layers, *modes, strict=True):
        if not np.allclose(acting, learning, equal_nan=True):
            raise InputError(
                f"The network's {type(layer).__name__} layer, {layer.name}, behaves differently in "
                "training, so the policy that learns would not be the one that acted. "
                "Leave it out; LayerNormalization is safe."
            )


def _features_and_heads(result: Any) -> tuple[Tensor, dict[str, Tensor]]:
    """What a network function returned."""
    match result:
        case (features, dict(heads)):
            pass
        case _:
            features, heads = result, {}
    for tensor in (features, *heads.values()):
        if not isinstance(tensor, keras.KerasTensor):
            raise InputError(
                'A network must return a Keras tensor, or that and {"name": head}, '
                f"not {type(tensor).__name__}."
            )
    if len(features.shape) != 2:
        raise InputError(
            "A network must return a vector of features, (None, N), and this one returns "
            f"{features.shape}. End it with Flatten or a global pooling layer."
        )
    return features, heads


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras's initializers draw their seeds from Python's generator. The caller's is put back."""
    state, data_format = random.getstate(), keras.config.image_data_format()
    random.seed(seed)
    keras.config.set_image_data_format("channels_last")
    try:
        yield
    finally:
        random.setstate(state)
        keras.config.set_image_data_format(data_format)
