"""Tries the parts before training, so that a mistake in one is named at once and in one line."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from breakout.a3c.learner import Tensors, Terms
from breakout.a3c.loss import Loss, Result
from breakout.a3c.network import Network, Outputs, Tensor
from breakout.a3c.rollout import Batch, Rollout
from breakout.agent import Agent
from breakout.errors import DivergedError, InputError, NoEffectError, describe
from breakout.games.spec import Array
from breakout.runtime import keras, tf
from breakout.settings import Settings
from breakout.storage.keras_file import MAX_BYTES


@contextlib.contextmanager
def blaming(part: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{part} failed: {describe(error)}") from error


def features_and_heads(result: Any) -> tuple[Tensor, dict[str, Tensor]]:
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


def refuse_unread(settings: Settings, names: list[str]) -> None:
    for name in names:
        if getattr(dataclasses.replace(settings, **{name: None}), name) != getattr(settings, name):  # type: ignore[arg-type]
            raise NoEffectError(name, f"Give your function an argument called {name}, and use it.")


def checked_returns(estimator: Callable[..., Any], discount: float) -> Callable[[Rollout], Array]:
    def returns(rollout: Rollout) -> Array:
        with blaming("The estimate of the returns"):
            result = np.asarray(estimator(rollout, discount), np.float32)
        if result.shape != rollout.rewards.shape:
            raise InputError(f"The returns must be {rollout.rewards.shape}, not {result.shape}.")
        return result

    return returns


def checked_loss(loss: Loss) -> Loss:
    """The same loss, with more terms for the logs."""

    def logged(outputs: Outputs, batch: Batch) -> Result:
        match loss(outputs, batch):
            case (total, dict(terms)) if all(
                tf.convert_to_tensor(x).shape == () for x in (total, *terms.values())
            ):
                terms = {name: tf.cast(term, tf.float32) for name, term in terms.items()}
            case _:
                raise InputError('A loss must return `total, {"name": term}`, each one number.')
        if not any(x is not None for x in tf.gradients(total, tf.nest.flatten(outputs))):
            raise InputError("The loss's total must depend on the network's outputs.")
        for name in ("returns", "advantages"):  # For the explained variance over many batches.
            targets = tf.cast(getattr(batch, name), tf.float64)
            terms[f"_{name}"] = tf.reduce_mean(targets)
            terms[f"_{name}_squared"] = tf.reduce_mean(targets**2)
        return total, {"entropy": tf.reduce_mean(outputs.policy.entropy())} | terms

    return logged


def finite(gradients: Callable[..., Any]) -> Callable[[Tensors, Batch], tuple[Tensors, Terms]]:
    def checked(weights: Tensors, batch: Batch) -> tuple[Tensors, Terms]:
        found, terms = gradients(weights, batch)
        terms = {name: float(term) for name, term in terms.items()}
        if not all(map(math.isfinite, terms.values())):
            raise DivergedError("The loss or its gradient")
        return found, terms

    return checked


def blank_rollout(agent: Agent, decide: Network, settings: Settings) -> Rollout:
    """One with the shapes and types of those to come."""
    games, random = settings.envs_per_thread, np.random.default_rng(0)
    states = {k: np.zeros(x.shape, x.dtype.name) for k, x in agent.signature(games).items()}
    policy, values, _ = decide(states)
    ended = np.zeros(games, bool)
    step = Rollout(states, policy, policy.sample(random), np.ones(games), values, values, ended)
    rollout: Rollout = tf.nest.map_structure(lambda x: np.stack([x] * settings.t_max), step)
    return rollout


def rehearse(update: Callable[..., Any], weights: Any, keeping: list[keras.Variable]) -> None:
    """XLA compiles at the first call, so make one now, and then put everything back."""
    values = [variable.numpy() for variable in keeping]
    update([tf.zeros(weight.shape) for weight in weights], 0.0)
    for variable, value in zip(keeping, values, strict=True):
        variable.assign(value)
