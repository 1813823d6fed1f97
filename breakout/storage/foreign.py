"""Says what a file is when it is not one of our agents. Looks at names and first bytes alone."""

import zipfile
from pathlib import Path

from breakout.storage.keras_file import MEMBER

_CANNOT = "whose networks cannot be played here. Give a .keras agent or the chapter's .h5 file."
_TENSORFLOW_CHECKPOINT = (
    f"is a TensorFlow checkpoint, as the book's second edition saves, {_CANNOT}"
)
_BY_MEMBER = {
    "_stable_baselines3_version": f"is a model of Stable-Baselines3, {_CANNOT}",
    "data.pkl": f"is a file of PyTorch, {_CANNOT}",
    "header.npy": "is a checkpoint, which only resume reads. Give its run folder.",
}
_BY_SUFFIX = {
    ".onnx": "ONNX", ".tflite": "TensorFlow Lite", ".safetensors": "safetensors", ".npz": "NumPy",
    ".npy": "NumPy", ".pb": "TensorFlow's graphs", ".pt": "PyTorch", ".pth": "PyTorch",
    ".msgpack": "Flax", ".cleanrl_model": "CleanRL",
}  # fmt: skip
_DOWNLOAD = "Download the raw file again."


def what_a_folder_is(path: Path) -> str:
    if any(path.glob("*.index")):
        return _TENSORFLOW_CHECKPOINT
    if (path / "saved_model.pb").exists():
        return f"is a TensorFlow SavedModel, {_CANNOT}"
    models = sorted(p for p in path.iterdir() if p.suffix.lower() in (".keras", ".h5", ".zip"))
    advice = f"Name a file in it, such as {models[0]}." if models else "Give a run that has saved."
    return f"holds no model.keras. {advice}"


def what_a_file_is(path: Path, start: bytes) -> str | None:
    """A sentence to follow its name; or None for HDF5, and for what may be a Keras archive."""
    suffix = path.suffix.lower()
    if start.startswith(b"\x89HDF"):
        return None
    if not start:
        return "is empty. Copy or download it again."
    if start.startswith(b"version https://git-lfs"):
        return f"is a Git LFS pointer, and not the model itself. {_DOWNLOAD}"
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return f"is a web page, and not the model that the page shows. {_DOWNLOAD}"
    if suffix == ".index" or suffix.startswith(".data-") or start.startswith(b"model_checkpoint"):
        return _TENSORFLOW_CHECKPOINT
    members = _members(path) if start.startswith(b"PK") else []
    for member, answer in _BY_MEMBER.items():
        if member in (Path(name).name for name in members):
            return answer
    damaged = start.startswith(b"PK") and not members and suffix == ".keras"
    if damaged or {"config.json", MEMBER} & set(members):
        return None
    if suffix in _BY_SUFFIX:
        return f"is a file of {_BY_SUFFIX[suffix]}, {_CANNOT}"
    if start.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        return "is a Python pickle, which is never opened here, since that would run its code."
    if members or start.startswith(b"\x1f\x8b"):
        return "is an archive. If it holds an agent, unpack it first."
    return "is neither a .keras nor an .h5 model, or is cut short."


def what_is_missing(path: Path) -> str:
    if path.with_name(f"{path.name}.index").exists():  # TensorFlow names one by this prefix.
        return f"{path} {_TENSORFLOW_CHECKPOINT}"
    return f"There is no model at {path}. Give a .keras or .h5 file or a run folder."


def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except Exception:  # A damaged archive fails in many ways.
        return []
