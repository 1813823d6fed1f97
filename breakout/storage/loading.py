"""From whatever a user names as MODEL to a checked file."""

import contextlib
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from breakout.errors import InputError
from breakout.machine import bundled_path
from breakout.storage import keras_file
from breakout.storage.agent_spec import AgentSpec, Weights
from breakout.storage.files import PathLike, local_path
from breakout.storage.sweep_folder import runs_in
from breakout.storage.textbook_file import read_textbook_agent

SHIPPED_AGENT = "models/breakout.keras"

# For saying what a file is when it is no agent of ours, from names and first bytes alone.
_CANNOT = ", whose networks cannot be played here. Give a .keras agent or the chapter's .h5 file."
_DOWNLOAD = ", and not the model itself. Download the raw file again."
# Each pattern is sought in a line for the file's name and each name inside it.
_BY_NAME = {
    r"_stable_baselines3_version": f"a model of Stable-Baselines3{_CANNOT}",
    r"data\.pkl|\.pth?|\.cleanrl_model": f"a file of PyTorch{_CANNOT}",
    r"header\.npy": "a checkpoint, which only resume reads. Give its run folder.",
    r"\.index|\.data-\d+-of-\d+|^checkpoint": (
        f"a TensorFlow checkpoint, as the book's second edition saves{_CANNOT}"
    ),
    r"\.pb": f"a TensorFlow SavedModel or graph{_CANNOT}",
    r"\.onnx": f"a file of ONNX{_CANNOT}",
    r"\.tflite|\.safetensors|\.np[yz]|\.msgpack": f"in another library's format{_CANNOT}",
}
_BY_START = {
    rb"\Z": "empty. Copy or download it again.",
    rb"version https://git-lfs": f"a Git LFS pointer{_DOWNLOAD}",
    rb"(?i)\s*<(!doctype )?html": f"a web page{_DOWNLOAD}",
    rb"\x80[\x02-\x05]": "a Python pickle, which is never opened here, since that would run code.",
    rb"PK|\x1f\x8b": "an archive, or is cut short. If it holds an agent, unpack it first.",
}


@dataclass(frozen=True)
class ModelFile:
    path: Path
    spec: AgentSpec
    note: str = ""  # What had to be guessed, for the user to read.
    weights: Weights | None = None  # Read already, from a file that Keras 3 cannot open.
    steps: int | None = None  # As noted in it.
    score: float | None = None


def open_model(
    model: PathLike | None = None, anti_aliasing: bool | None = None, like: PathLike | None = None
) -> ModelFile:
    """Find and check a `.keras` file, a run folder, an `.h5` file or, for None, the shipped one.

    `like` is a model whose description goes for a file that plain Keras saved.
    """
    path = bundled_path(SHIPPED_AGENT) if model is None else local_path(model)
    if runs := runs_in(path):
        raise InputError(f"{path} holds a run for each seed. Name one, such as {runs[0]}.")
    if (path / "model.keras").exists():
        path /= "model.keras"
    start = _first_bytes(path)
    if start.startswith(b"\x89HDF"):
        if like is not None:
            raise InputError(f"--like is for a .keras file, and {path} needs none. Leave it out.")
        spec, weights, note = read_textbook_agent(path, anti_aliasing)
        return ModelFile(path, spec, note, weights)
    if not {"config.json", keras_file.MEMBER} & set(_members(path)):
        raise InputError(_what_it_is(path, start))

    model_for_spec = None if like is None else open_model(like).spec
    spec, steps, score = keras_file.read_description(path, model_for_spec)
    if anti_aliasing not in (None, spec.game.anti_aliasing):
        if "anti_aliasing" not in spec.game.kind.options:
            raise InputError(f"Anti-aliasing applies only to textbook agents, and not to {path}.")
        spec = replace(spec, game=replace(spec.game, anti_aliasing=bool(anti_aliasing)))
    return ModelFile(path, spec, steps=steps, score=score)


def _first_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(_what_it_is(path))
    if path.stat().st_size > keras_file.MAX_BYTES:
        raise InputError(f"{path} is over {keras_file.MAX_BYTES:,} bytes, so it is no agent.")
    try:
        with path.open("rb") as file:
            return file.read(100)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _members(path: Path) -> list[str]:
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as archive:  # If it is one.
        return archive.namelist()
    return []


def _what_it_is(path: Path, start: bytes = b"") -> str:
    """A sentence about a file that begins with `start`, a folder, or a name that is neither."""
    inside = path.iterdir() if path.is_dir() else path.parent.glob(f"{path.name}.index")
    names = "\n".join([path.name, *_members(path), *(each.name for each in inside)])
    found = [what for key, what in _BY_NAME.items() if re.search(f"(?im)({key})$", names)]
    if path.is_file():
        found += [what for key, what in _BY_START.items() if re.match(key, start)]
        found.append("neither a .keras nor an .h5 model, or is cut short.")
    if found:
        return f"{path} is {found[0]}"
    if path.is_dir():
        return f"{path} holds no model.keras. Name a model in it, or a run that has saved."
    return f"There is no model at {path}. Give a .keras or .h5 file or a run folder."
