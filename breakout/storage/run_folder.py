"""The folder that holds a run, and the lock that keeps a second process out of it."""

import contextlib
import datetime
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from breakout.errors import InputError, RunError
from breakout.machine import library_versions
from breakout.settings import Settings
from breakout.storage.config_file import START, format_config
from breakout.storage.csv_files import EVALUATIONS, MONITOR, read_log
from breakout.storage.files import (
    PARTIAL_SUFFIX,
    PathLike,
    explaining_disk_errors,
    local_path,
    write_atomically,
)
from breakout.storage.sweep_folder import SEEDS, SWEEP, holds_seeds, holds_sweep, runs_in
from breakout.storage.textbook_file import critic_beside

SUMMARY_FORMAT_VERSION = 1
LOCK, FAILURE = ".lock", "failure.txt"
_RESULTS = ["model.keras", "best.keras", "summary.json", "checkpoints", "milestones", "clips"]
_RESULTS += [MONITOR, EVALUATIONS, START, FAILURE]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self._move_to(path)
        self._config_text = b""
        self._held = contextlib.ExitStack()  # The lock, and a handle on the folder itself.

    def _move_to(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.model = path / "model.keras"
        self.best = path / "best.keras"
        self.summary = path / "summary.json"
        self.failure = path / FAILURE
        self.checkpoints = path / "checkpoints"

    def follow(self) -> str | None:
        """Find the locked folder again if it was renamed, moved or deleted, and say what befell."""
        if self._is_at(old := self.path):
            return None
        places = [Path(f"/proc/self/fd/{self._handle}").resolve(), *old.parent.glob("*")]
        if found := next(filter(self._is_at, places), None):
            self._move_to(found)
            return f"{old} has moved. The run goes on, and is saved, in {found}."
        with explaining_disk_errors(old):
            old.parent.mkdir(parents=True, exist_ok=True)
            self._move_to(_make_new_folder(old))
        self._lock()
        if self._config_text:
            write_atomically(self.config, self._config_text)
        return f"{old} is gone. The run goes on, and is saved, in a new folder: {self.path}."

    def _is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._identity)
        except OSError:
            return False

    def holds_a_run(self) -> bool:
        """Other programs have a config.toml too, and so do settings written by hand."""
        return self.config.is_file() and b"format_version" in self.config.read_bytes()

    def refuse_if_taken(self) -> None:
        if self.holds_a_run() or holds_seeds(self.path) or holds_sweep(self.path):
            raise InputError(
                f"{self.path} already holds a run. "
                "Continue it with resume, or choose another --run-dir."
            )
        for name in (self.config.name, *_RESULTS):
            if (self.path / name).exists():
                raise InputError(f"{self.path / name} would be replaced. Choose another --run-dir.")

    def has_trained(self) -> bool:
        begun = any(RunFolder(path).has_trained() for path in runs_in(self.path))
        return begun or any(self.checkpoints.glob("*.npz")) or self.has_results()

    def has_results(self) -> bool:
        """Whether there is anything that starting again would destroy."""
        monitor = self.path / MONITOR
        played = monitor.exists() and bool(read_log(monitor)[1])
        return played or any(path.exists() for path in (self.model, self.best, self.summary))

    def remove_plans(self) -> None:
        """Those of a run, or a group of runs, that failed before its first step."""
        runs = runs_in(self.path)
        for folder in {*runs, *(run.parent for run in runs), self.path}:
            shutil.rmtree(folder / START, ignore_errors=True)
            for name in (self.config.name, FAILURE, SEEDS, SWEEP):
                (folder / name).unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """Those of a failure or a kill. Other partial files are reused by the next write."""
        self.failure.unlink(missing_ok=True)
        for pattern in ("checkpoints/step-*.npz", "milestones/step-*.keras", "clips/step-*.mp4"):
            for path in self.path.glob(pattern + PARTIAL_SUFFIX):
                with contextlib.suppress(OSError):
                    path.unlink()

    def write_config(self, settings: Settings) -> Settings:
        """Returns them as stored, with the folder's own copy of the model to start from."""
        settings = with_own_start(settings, self.path)
        self._config_text = format_config(settings).encode(errors="replace")
        write_atomically(self.config, self._config_text)
        return settings

    def write_failure(self, cause: str) -> None:
        with contextlib.suppress(RunError):  # The cause may be that nothing can be written.
            write_atomically(self.failure, f"{cause}\n".encode(errors="replace"))

    def write_summary(self, **fields: Any) -> None:
        content = {"format_version": SUMMARY_FORMAT_VERSION, **fields}
        content["versions"] = library_versions()
        write_atomically(self.summary, json.dumps(content, indent=2, allow_nan=False).encode())

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with self._held:
            self._lock()
            yield

    def _lock(self) -> None:
        # The operating system holds this lock, and frees it when its process dies.
        lock = filelock.FileLock(self.path / LOCK, timeout=0, thread_local=False)
        try:
            self._held.enter_context(lock)
            self._identity, self._handle = self.path.stat(), -1
            if os.name == "posix":  # Windows cannot rename a folder whose files are open.
                self._handle = os.open(self.path, os.O_RDONLY)
                self._held.callback(os.close, self._handle)
        except filelock.Timeout as error:
            raise InputError(
                f"Another process is training in {self.path}. Wait for it, or stop it."
            ) from error
        except OSError as error:
            raise _unwritable(self.path, error) from error


@contextlib.contextmanager
def new_run(run_dir: PathLike | None, settings: Settings) -> Iterator[RunFolder]:
    """Claim a folder that holds no run: the given one, or a new dated one under `runs/`."""
    path = Path("runs") if run_dir is None else local_path(run_dir)
    try:
        path.mkdir(parents=True, exist_ok=True)
        if run_dir is None:
            path = _make_dated_folder(path, settings.name or f"{settings.game}-{settings.preset}")
    except OSError as error:
        raise _unwritable(path, error) from error
    folder = RunFolder(path)
    try:
        with folder.locked():
            folder.refuse_if_taken()
            try:
                yield folder
            except Exception:
                if not folder.has_trained():  # So that the corrected command is let in.
                    folder.remove_plans()
                raise
    finally:
        if run_dir is None and not (
            folder.config.exists() or holds_seeds(path) or holds_sweep(path)
        ):
            with contextlib.suppress(OSError):
                (path / LOCK).unlink(missing_ok=True)
                path.rmdir()


@contextlib.contextmanager
def existing_run(run_dir: PathLike) -> Iterator[RunFolder]:
    folder = RunFolder(local_path(run_dir))
    if not folder.holds_a_run():
        raise InputError(f"{folder.path} is not a run folder: it has no config.toml from train.")
    with folder.locked():
        yield folder


def sound_runs_in(folder: Path) -> list[Path]:
    """Those of a folder of seeds or of a sweep that have not failed."""
    runs = runs_in(folder)
    sound = [run for run in runs if not (run / FAILURE).exists()]
    if runs and not sound:
        raise InputError(f"Every run in {folder} has failed. Each one's {FAILURE} says why.")
    return sound


def with_own_start(settings: Settings, folder: Path) -> Settings:
    """Copy the model of `init_from` into the folder, which then needs no path to outside."""
    source = Path(settings.init_from or "")
    if not source.is_file() or source.resolve() == (copy := folder / START / source.name).resolve():
        return settings
    with explaining_disk_errors(copy):
        copy.parent.mkdir(exist_ok=True)
        critic = critic_beside(source) if source.suffix.lower() == ".h5" else None
        for file in filter(None, (source, critic)):
            shutil.copyfile(file, copy.with_name(file.name))
    return Settings(settings.chosen, init_from=copy)


def _make_dated_folder(parent: Path, label: str) -> Path:
    label = re.sub(r"[^\w-]+", "_", label).strip("_")[:60]
    return _make_new_folder(parent / f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S}_{label}")


def _make_new_folder(wanted: Path) -> Path:
    for attempt in itertools.count(1):
        path = wanted if attempt == 1 else wanted.with_name(f"{wanted.name}-{attempt}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return path


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write to {path}: {error.strerror}. Use a folder that is writable.")
