"""The agent that a launch begins with: from the checkpoint, from `init_from`, or new."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import replace

from breakout.agent import Agent, load
from breakout.runtime import choose_device, keras, tf
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.architecture import check_architecture
from breakout.training.build import build_model
from breakout.training.checks import blaming, check_trainable
from breakout.training.plan import Plan
from breakout.training.setup import Setup


def first_agent(plan: Plan, setup: Setup) -> Agent:
    settings, checkpoint, device = (
        plan.settings,
        plan.checkpoint,
        choose_device(plan.settings.device),
    )
    games, statistics = setup.result(0)
    if checkpoint:
        spec, weights = checkpoint.spec, checkpoint.weights
    elif plan.start:
        start = load(plan.start, device)
        spec, weights = start.spec, start.model
    else:
        shape, dtype = games.observations.shape[1:], games.observations.dtype.name
        scales = plan.game.kind.scales_rewards and not settings.reward_clip
        spec = AgentSpec(
            plan.game,
            games.actions,
            settings.preset,
            normalised=settings.normalise,
            recurrent="lstm" in settings.variants,
            observation_shape=shape,
            reward_scale=statistics.reward_scale if statistics and scales else 1.0,
            steps_per_second=games.steps_per_second,
        )
        name = f"The network {settings.network or 'in network.py'}"
        # Keras would call the first unnamed one of each "dense" and "flatten", as network.py does.
        keras.layers.Dense(1), keras.layers.Flatten()
        with tf.device(device), _seeded(settings.seed), blaming(name):
            observations = keras.Input(shape, dtype=dtype, name="frames")
            statistics = statistics if settings.normalise else None
            network = plan.code.load("network")
            weights = build_model(settings, observations, games.actions, statistics, network)
            check_architecture(weights.to_json(), name)
    spec.check_fits(games)
    if not checkpoint:
        check_trainable(weights)
    scale = settings.reward_scale or spec.reward_scale
    spec = replace(
        spec, game=plan.game, preset=settings.preset, reward_scale=scale, has_critic=True
    )
    return Agent(spec, weights, device)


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
