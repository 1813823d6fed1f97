"""Builds a run's agent and learner, and refuses a network that could not be trained or stored."""

import contextlib
import random
import runpy
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from breakout.a3c.learner import Learner
from breakout.a3c.network import Network, Tensor, build_model
from breakout.a3c.rollout import Rollout, Transition
from breakout.a3c.shared_model import SharedModel
from breakout.agent import Agent, load
from breakout.errors import InputError, describe, did_you_mean, first_line
from breakout.games.batch import Step
from breakout.games.spec import Statistics
from breakout.runtime import choose_device, keras, tf
from breakout.settings import Settings
from breakout.storage.architecture import check_architecture
from breakout.storage.files import local_path
from breakout.storage.keras_file import MAX_BYTES
from breakout.storage.loading import open_model
from breakout.storage.spec import AgentSpec
from breakout.training.plan import Plan
from breakout.training.setup import Setup


def first_agent(plan: Plan, setup: Setup) -> Agent:
    """From the checkpoint, from `init_from`, or new."""
    settings, checkpoint = plan.settings, plan.checkpoint
    device = choose_device(settings.device)
    games = setup.games[0].result()
    pipeline, shape = games.pipeline, games.frames.shape[1:]
    kind = settings.preset, settings.normalise, settings.recipe.recurrent
    spec = AgentSpec(plan.game, pipeline.action_names, *kind, observation_shape=shape)
    spec = replace(spec, steps_per_second=pipeline.steps_per_second)
    if checkpoint:
        checkpoint.spec.check_fits(games)
        weights, measured = checkpoint.weights, checkpoint.spec.reward_scale
        spec = replace(spec, architecture=checkpoint.spec.architecture)
    elif settings.init_from:
        (file := open_model(settings.init_from)).spec.check_fits(games)
        weights, measured = load(file, device).model, file.spec.reward_scale
    else:
        statistics = setup.statistics.result() if setup.statistics else None
        scales = statistics and settings.pipeline == "gymnasium" and not settings.reward_clip
        measured = statistics.reward_scale if statistics and scales else 1.0
        frames = keras.Input(shape, dtype=games.frames.dtype.name, name="frames")
        statistics = statistics if settings.normalise else None
        with tf.device(device):
            weights = new_model(frames, len(spec.actions), settings, statistics, plan.given.network)
    if not checkpoint:
        check_trainable(weights)
    return Agent(replace(spec, reward_scale=settings.reward_scale or measured), weights, device)


def ready_learner(model: SharedModel, settings: Settings) -> Learner:
    """A learner that has seen each size of batch, so that XLA has nothing left to compile."""
    network, games, steps = model.network, settings.envs_per_thread, settings.t_max
    spec, memory = network.frames_spec(games), network.blank_memory(games)
    frames, no = np.zeros(spec.shape, spec.dtype.as_numpy_dtype), np.zeros(games, bool)
    decision = model.decide(frames, memory)
    step = Step(no.astype(int), no.astype(float), no, no, no, frames, [])
    transitions = [Transition(frames, memory, decision, step, decision.values)] * steps
    values = np.zeros((steps + 1, games), np.float32)
    batches = Rollout(transitions, values, values[1:]).batches(settings)
    try:
        learner = Learner(network, settings)
        for batch in {len(batch.frames): batch for batch in batches}.values():
            for phase in learner.phases:
                phase(model.snapshot()[0], batch)
    except (tf.errors.OpError, LookupError) as error:
        raise InputError(f"The network has no gradient here: {first_line(error)}") from error
    return learner


def new_model(
    frames: Tensor,
    actions: int,
    settings: Settings,
    statistics: Statistics | None,
    network: Network | str | None,
) -> keras.Model:
    def checked(x: Tensor) -> Tensor:
        assert network
        features = (_read(network) if isinstance(network, str) else network)(x)
        if not isinstance(features, keras.KerasTensor):
            raise InputError(f"{name} must return a Keras tensor, not {type(features).__name__}.")
        if len(features.shape) != 2:
            raise InputError(
                f"{name} must return a vector of features, (None, N), and returns "
                f"{features.shape}. End it with Flatten or a global pooling layer."
            )
        return features

    name = f"The network {settings.network or 'in network.py'}"
    try:
        with _seeded(settings.seed):
            model = build_model(frames, actions, settings, statistics, checked if network else None)
        architecture = model.to_json()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} failed: {describe(error)}") from error
    check_architecture(architecture, name)
    return model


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
                "Leave it out, or add the term in losses.py."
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


def _read(network: str) -> Network:
    file, _, name = network.rpartition(":")
    sys.path.insert(0, folder := str(local_path(file).parent))  # As for a script.
    try:
        names = runpy.run_path(str(local_path(file)))
    finally:
        sys.path.remove(folder)
    function: Network | None = names.get(name)
    if not callable(function):
        raise InputError(f"{file} has no function {name}.{did_you_mean(name, names)}")
    return function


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
