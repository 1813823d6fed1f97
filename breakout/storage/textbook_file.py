"""The chapter's `.h5` weight files: an actor with its critic beside it, or both in one."""

import re
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from breakout.errors import InputError
from breakout.games.spec import Array, GameSpec
from breakout.games.textbook import Textbook
from breakout.storage.agent_spec import AgentSpec, Weights
from breakout.storage.migrations import format_1_architecture

_TRUNK = [(8, 8, 4, 16), (16,), (4, 4, 16, 32), (32,), (2592, 256), (256,)]
_ACTOR = [*_TRUNK, (256, 3), (3,)]
_CRITIC = [*_TRUNK, (256, 1), (1,)]
_BOTH = [*_ACTOR, *_CRITIC[-2:]]  # The book's earlier form.
_DQN_FIRST_KERNEL = (8, 8, 4, 32)

# scikit-image began to anti-alias in 0.15 (April 2019). Keras 2.2.5 was the next Keras release.
_FIRST_ANTI_ALIASED_KERAS = (2, 2, 5)


class _File(NamedTuple):
    keras_version: str
    shapes: list[tuple[int, ...]]
    arrays: list[Array]  # Read only if the shapes are the chapter's.


def read_textbook_agent(path: Path, anti_aliasing: bool | None) -> tuple[AgentSpec, Weights, str]:
    """The agent in an actor file, and a sentence on how it was understood."""
    actor = _read(path)
    if actor.shapes not in (_ACTOR, _BOTH):
        raise InputError(f"{path} {_what_it_is(actor.shapes)} Give the chapter's *_actor.h5 file.")

    critic_path = path if actor.shapes == _BOTH else critic_beside(path)
    value_head = [np.zeros(shape, np.float32) for shape in _CRITIC[-2:]]
    if critic_path:
        critic = _read(critic_path)
        if critic.shapes not in (_CRITIC, _BOTH):
            raise InputError(f"{critic_path} is not the chapter's critic. Move it away.")
        value_head = critic.arrays[-2:]

    reason = "as asked"
    if anti_aliasing is None:
        numbers = tuple(map(int, re.findall(r"\d+", actor.keras_version)))
        anti_aliasing = numbers >= _FIRST_ANTI_ALIASED_KERAS
        reason = (
            f"since Keras {actor.keras_version} wrote the file "
            f"(--{'no-' if anti_aliasing else ''}anti-aliasing overrides this)"
        )
    note = (
        f"Frames are resized {'with' if anti_aliasing else 'without'} anti-aliasing, {reason}. "
        + (f"The critic is in {critic_path.name}." if critic_path else "No critic lies beside it.")
    )

    spec = AgentSpec(
        GameSpec("breakout", Textbook, anti_aliasing=anti_aliasing),
        Textbook.actions,
        preset="textbook",
        normalised=False,
        recurrent=False,
        has_critic=bool(critic_path),
        architecture=format_1_architecture("plain", actions=3),
    )
    layers = ("conv1", "conv2", "dense", "policy", "value")
    names = [f"{layer}_{part}" for layer in layers for part in ("kernel", "bias")]
    weights = dict(zip(names, actor.arrays[: len(_ACTOR)] + value_head, strict=True))
    # The chapter stacks its frames newest first, and this package oldest first.
    weights["conv1_kernel"] = weights["conv1_kernel"][:, :, ::-1].copy()
    return spec, weights, note


def critic_beside(actor: Path) -> Path | None:
    name = "critic".join(actor.name.lower().rsplit("actor", 1))
    others = (path for path in actor.parent.glob("*") if path.name.lower() != actor.name.lower())
    return next((path for path in sorted(others) if path.name.lower() == name), None)


def _datasets(root: h5py.Group) -> list[h5py.Dataset]:
    """Each layer's kernel and bias, from first to last."""
    if "layer_names" in root.attrs:
        layers = [root[name] for name in root.attrs["layer_names"]]
        return [layer[name] for layer in layers for name in layer.attrs["weight_names"]]
    # Keras 3's names, conv2d, conv2d_1, dense and so on, are in order for this network.
    layers = [root["layers"][name].get("vars", {}) for name in sorted(root.get("layers", {}))]
    return [layer[name] for layer in layers for name in sorted(layer)]


def _read(path: Path) -> _File:
    try:
        with h5py.File(path, "r") as file:
            root = file.get("model_weights", file)  # `model.save` nests what `save_weights` writes.
            datasets = _datasets(root)
            shapes = [dataset.shape for dataset in datasets]
            wanted = datasets if shapes in (_ACTOR, _CRITIC, _BOTH) else []
            if any(d.external or d.is_virtual or d.file != file for d in wanted):
                raise ValueError("it points to other files")
            version = root.attrs.get("keras_version", "3" if "layers" in root else "1")
            version = version.decode() if isinstance(version, bytes) else str(version)
            return _File(version, shapes, [np.array(d, np.float32) for d in wanted])
    except Exception as error:  # A damaged file fails in many ways.
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from error


def _what_it_is(shapes: list[tuple[int, ...]]) -> str:
    if shapes == _CRITIC:
        return "is the chapter's critic, which cannot play alone."
    if shapes[: len(_TRUNK)] == _TRUNK and len(shapes) > len(_TRUNK) + 1 and shapes[7] != (3,):
        return f"has the chapter's layers but {shapes[7][0]} actions, where the chapter has 3."
    if not shapes:
        return "is an HDF5 file, but holds no Keras weights."
    if shapes[0] == _DQN_FIRST_KERNEL:
        return "holds a network that starts with 32 filters, such as the book's DQN."
    return f"holds another network, whose first weight has the shape {shapes[0]}."
