"""Checkpoints: NumPy archives with one JSON member, and no pickle."""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from breakout.errors import DivergedError, InputError, NewerFormatError, check_format_version
from breakout.storage.agent_spec import AgentSpec, Weights, all_finite, parse_spec
from breakout.storage.files import explaining_disk_errors, replacing
from breakout.storage.keras_file import MAX_BYTES, check_archive
from breakout.storage.migrations import upgrade_description, upgrade_optimizer, upgrade_state

FORMAT_VERSION = 4
KEPT = 3
_PATTERN = f"step-{'[0-9]' * 13}.npz"  # A file manager's copy has a longer name, and is not ours.


@dataclasses.dataclass
class RunState:
    """All that a checkpoint holds besides the network and its optimizers."""

    steps: int = 0
    seconds: float = 0.0
    episodes: int = 0
    launches: int = 0
    recent_scores: list[float] = dataclasses.field(default_factory=list)
    recent_lengths: list[int] = dataclasses.field(default_factory=list)
    best_score: float | None = None
    evaluated_at: int = 0  # The step of the last evaluation; 0 before the first.
    # Each setting's values so far, and likewise the hashes of the user's code and starting model.
    settings: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    hashes: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    trained_with: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Which code.


class Checkpoint(NamedTuple):
    state: RunState
    spec: AgentSpec
    weights: Weights
    optimizer: str
    optimizer_state: Weights


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    arrays = {f"weights/{name}": array for name, array in checkpoint.weights.items()}
    arrays |= {f"optimizer/{name}": array for name, array in checkpoint.optimizer_state.items()}
    if not all_finite(arrays):
        raise DivergedError("A weight or the optimizer's state")
    header = {
        "format_version": FORMAT_VERSION,
        "state": dataclasses.asdict(checkpoint.state),
        "agent": checkpoint.spec.to_store(),
        "optimizer": checkpoint.optimizer,
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with explaining_disk_errors(folder):
        folder.mkdir(exist_ok=True)
        path = folder / _name(checkpoint)
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
    for old in sorted(folder.glob(_PATTERN))[:-KEPT]:
        with contextlib.suppress(OSError):  # In use, perhaps. The next save tries again.
            old.unlink()


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive, 5 * MAX_BYTES)  # The weights, and up to four averages of each.
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            check_format_version(header["format_version"], FORMAT_VERSION, path)
            weights, optimizer_state = (
                {key.removeprefix(group): arrays[key] for key in arrays if key.startswith(group)}
                for group in ("weights/", "optimizer/")
            )
        spec = parse_spec(upgrade_description(header["agent"], header["format_version"]))
        if len(weights) + len(optimizer_state) + 1 != len(archive.namelist()):
            raise ValueError("it has unknown members")
        optimizer = upgrade_optimizer(header["optimizer"], optimizer_state)
        return Checkpoint(RunState(**upgrade_state(header["state"])), spec, weights, *optimizer)
    except (NewerFormatError, PermissionError, MemoryError):
        raise  # The file may be sound, so it must not be passed over.
    except Exception as error:  # A damaged archive fails in many ways.
        raise InputError(f"{path} is damaged ({error}).") from error


def _name(checkpoint: Checkpoint) -> str:
    return f"step-{checkpoint.state.steps:013}.npz"


def read_newest(folder: Path, warn: Callable[[str], None]) -> Checkpoint | None:
    """The newest whole checkpoint, or None if there never was one."""
    damaged: list[Path] = []
    for path in sorted(folder.glob(_PATTERN), reverse=True):
        try:
            checkpoint = read_checkpoint(path)
            if _name(checkpoint) != path.name:
                raise InputError("It is a copy of another.")
        except NewerFormatError:
            raise
        except InputError:
            damaged.append(path)
            continue
        for bad in damaged:
            warn(f"{bad} is damaged. Falling back to {path.name}.")
            # Under its old name it would count as one of the newest, and push out good ones.
            with explaining_disk_errors(bad):
                bad.replace(bad.with_suffix(".damaged"))
        return checkpoint
    if damaged:
        raise InputError(
            f"Every checkpoint in {folder} is damaged. "
            "Start a new run from the model, with train --init-from."
        )
    return None
