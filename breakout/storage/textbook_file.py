"""The Keras 2 `.h5` weight files that the chapter saves: an actor, and a critic beside it."""

from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from breakout.errors import InputError
from breakout.games.spec import Array, GameSpec
from breakout.storage.spec import AgentSpec, Weights

_TRUNK = [(8, 8, 4, 16), (16,), (4, 4, 16, 32), (32,), (2592, 256), (256,)]
_ACTOR = [*_TRUNK, (256, 3), (3,)]
_CRITIC = [*_TRUNK, (256, 1), (1,)]
_DQN_FIRST_KERNEL = (8, 8, 4, 32)

# scikit-image began to anti-alias in 0.15 (April 2019). Keras 2.2.5 was the next Keras release.
_FIRST_ANTI_ALIASED_KERAS = (2, 2, 5)


class _File(NamedTuple):
    keras_version: str
    shapes: list[tuple[int, ...]]
    arrays: list[Array]  # Read only if the shapes are those of the actor or the critic.


def read_textbook_agent(path: Path, anti_aliasing: bool | None) -> tuple[AgentSpec, Weights, str]:
    """The agent in an actor file, and a sentence on how it was understood."""
    actor = _read(path)
    if actor.shapes != _ACTOR:
        raise InputError(f"{path} {_what_it_is(actor.shapes)} Give the chapter's *_actor.h5 file.")

    critic_path = path.with_name("critic".join(path.name.rsplit("actor", 1)))
    has_critic = critic_path != path and critic_path.is_file()
    value_head = [np.zeros(shape, np.float32) for shape in _CRITIC[-2:]]
    if has_critic:
        critic = _read(critic_path)
        if critic.shapes != _CRITIC:
            raise InputError(f"{critic_path} is not the chapter's critic. Move it away.")
        value_head = critic.arrays[-2:]

    reason = "as asked"
    if anti_aliasing is None:
        numbers = tuple(int(part) for part in actor.keras_version.split(".") if part.isdecimal())
        anti_aliasing = numbers >= _FIRST_ANTI_ALIASED_KERAS
        reason = (
            f"since Keras {actor.keras_version} wrote the file "
            f"(--{'no-' if anti_aliasing else ''}anti-aliasing overrides this)"
        )
    note = (
        f"Frames are resized {'with' if anti_aliasing else 'without'} anti-aliasing, {reason}. "
        + (f"The critic is {critic_path.name}." if has_critic else "No critic lies beside it.")
    )

    game = GameSpec(pipeline="textbook", anti_aliasing=anti_aliasing)
    spec = AgentSpec(game, ("FIRE", "RIGHT", "LEFT"), "textbook", False, False, has_critic)
    layers = ("conv1", "conv2", "dense", "policy", "value")
    names = [f"{layer}_{part}" for layer in layers for part in ("kernel", "bias")]
    weights = dict(zip(names, actor.arrays + value_head, strict=True))
    # The chapter stacks its frames newest first, and this package oldest first.
    weights["conv1_kernel"] = weights["conv1_kernel"][:, :, ::-1].copy()
    return spec, weights, note


def _read(path: Path) -> _File:
    try:
        with h5py.File(path, "r") as file:
            root = file.get("model_weights", file)  # `model.save` nests what `save_weights` writes.
            if "layer_names" not in root.attrs:
                return _File("", [], [])
            layers = [root[name] for name in root.attrs["layer_names"]]
            datasets = [layer[name] for layer in layers for name in layer.attrs["weight_names"]]
            shapes = [dataset.shape for dataset in datasets]
            wanted = datasets if shapes in (_ACTOR, _CRITIC) else []
            if any(d.external or d.is_virtual or d.file != file for d in wanted):
                raise ValueError("it points to other files")
            version = root.attrs.get("keras_version", "1")
            version = version.decode() if isinstance(version, bytes) else str(version)
            return _File(version, shapes, [np.array(d, np.float32) for d in wanted])
    except Exception as error:  # A damaged file fails in many ways.
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from error


def _what_it_is(shapes: list[tuple[int, ...]]) -> str:
    if shapes == _CRITIC:
        return "is the chapter's critic, which cannot play alone."
    if not shapes:
        return "is an HDF5 file, but holds no Keras 2 weights."
    if shapes[0] == _DQN_FIRST_KERNEL:
        return "holds a network that starts with 32 filters, such as the book's DQN."
    return f"holds another network, whose first weight has the shape {shapes[0]}."
