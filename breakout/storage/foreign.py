"""Says what a file is when it is not one of our agents. Looks at names and first bytes alone."""

import contextlib
import re
import zipfile
from pathlib import Path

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


def members(path: Path) -> list[str]:
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as archive:  # If it is one.
        return archive.namelist()
    return []


def what_it_is(path: Path, start: bytes = b"") -> str:
    """A sentence about a file that begins with `start`, a folder, or a name that is neither."""
    inside = path.iterdir() if path.is_dir() else path.parent.glob(f"{path.name}.index")
    names = "\n".join([path.name, *members(path), *(each.name for each in inside)])
    found = [what for key, what in _BY_NAME.items() if re.search(f"(?im)({key})$", names)]
    if path.is_file():
        found += [what for key, what in _BY_START.items() if re.match(key, start)]
        found.append("neither a .keras nor an .h5 model, or is cut short.")
    if found:
        return f"{path} is {found[0]}"
    if path.is_dir():
        return f"{path} holds no model.keras. Name a model in it, or a run that has saved."
    return f"There is no model at {path}. Give a .keras or .h5 file or a run folder."
