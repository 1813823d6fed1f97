"""Writing files so that a kill or a full disk never leaves half of one."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from breakout.errors import InputError, RunError

PathLike = str | os.PathLike[str]
PARTIAL_SUFFIX = ".partial"


def local_path(path: PathLike) -> Path:
    """The path with `~` expanded. Addresses are refused: nothing is ever downloaded."""
    if not str(path):
        raise InputError("A file or folder name is empty. Is a shell variable unset?")
    if "://" in str(path):
        raise InputError(f"{path} is an address. Only local files are read: download it first.")
    return Path(os.path.expanduser(path))


def output_path(path: PathLike, suffixes: tuple[str, ...]) -> Path:
    """Check where a result will go before any time is spent on making it."""
    target = local_path(path)
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {target}: its name must end in {' or '.join(suffixes)}.")
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror}. Choose another folder."
        ) from error
    return target


@contextlib.contextmanager
def explaining_disk_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror or error}. Earlier files are whole. "
            "Free some space or make the folder writable, then try again."
        ) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path which, once written and synced, takes the place of `path`."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        with explaining_disk_errors(path):
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            _rename_patiently(partial, path)
            _sync_folder(path.parent)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def _rename_patiently(source: Path, target: Path) -> None:
    # Windows refuses while another program, such as a virus scanner, has the target open.
    for _ in range(20 if os.name == "nt" else 0):
        with contextlib.suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.1)
    source.replace(target)


def _sync_folder(folder: Path) -> None:
    # Makes the rename survive a power cut. Windows and some network disks cannot do it.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
