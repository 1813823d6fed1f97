"""Checks what users show an agent. A wrong range raises no error in a network: it plays badly."""

from typing import Any

import numpy as np

from breakout.errors import InputError
from breakout.games.spec import STACK_SHAPE, Array, is_single_picture, shrink
from breakout.storage.agent_spec import AgentSpec


def checked(given: Any, spec: AgentSpec, dtype: str, batched: bool) -> Array:
    """One observation or a batch of them, as a batch of the network's input type."""
    shape = spec.observation_shape
    layout = f"({', '.join(map(str, ('N',) * batched + shape))})"
    wanted = f"The agent wants {layout}" + (
        " with values from 0 to 255." if dtype == "uint8" else "."
    )
    try:
        array = np.asarray(given)
    except ValueError:  # Its parts differ in shape.
        array = np.array(None)
    if array.dtype.kind not in ("iuf" if dtype == "uint8" else "biuf"):
        what = (
            f"an array of {array.dtype}" if isinstance(given, np.ndarray) else type(given).__name__
        )
        reset = " reset returns (observation, info)." if isinstance(given, tuple) else ""
        raise InputError(f"Got {what}, not an array of numbers. {wanted}{reset}")

    batch = array if batched else np.atleast_1d(array)[None]
    if batch.shape[1:] != shape or not len(batch):
        raise InputError(f"Got the shape {array.shape}. {wanted} {_hint(array, shape, batched)}")
    if batch.dtype == np.uint8:
        return batch.astype(dtype, copy=False)
    if not np.isfinite(batch).all():
        raise InputError(f"Got values that are NaN or infinite. {wanted}")
    if dtype == "uint8":
        low, high = batch.min(), batch.max()
        if low < 0 or high > 255 or (batch.dtype.kind == "f" and 0 < high <= 1):
            raise InputError(
                f"Got values from {low:g} to {high:g}. {wanted} "
                "Do not divide or normalise them: the network does that itself."
            )
    return batch.astype(dtype)


def shrunk_to_fit(given: Any, spec: AgentSpec) -> Any:
    """A large picture of a Gymnasium environment, as training saw it. All else stays as it is."""
    if isinstance(given, np.ndarray) and not spec.game.kind.stacks_frames:
        fits = spec.observation_shape, spec.observation_shape[1:]
        if given.shape not in fits and (small := shrink(given)).shape in fits:
            return small
    return given


def is_one_of_a_stack(given: Any, shape: tuple[int, ...]) -> bool:
    """Whether it is a single picture, for an agent that sees the last few together."""
    is_stack = shape[0] == STACK_SHAPE[0] and is_single_picture(shape[1:])
    return is_stack and getattr(given, "shape", None) == shape[1:]


def _hint(array: Array, shape: tuple[int, ...], batched: bool) -> str:
    if batched and array.shape == shape:
        return "For one observation use act, or add an axis with [None]."
    if not batched and array.shape[1:] == shape:
        return "For a batch use decide."
    if len(shape) == 3 and array.shape[-3:] == (*shape[1:], shape[0]):
        return "Move the channels to the front: np.moveaxis(frames, -1, -3)."
    return "The environment from Agent.make_env gives what it wants."
