"""The files that a run appends to, and the rows of `monitor.csv` and `evaluations.csv`."""

import contextlib
import dataclasses
import json
import math
import os
import time

from breakout.errors import InputError, RunError
from breakout.reports.events import Episode, EvaluationSummary, Listener, Progress
from breakout.storage.csv_files import COLUMNS, EVALUATIONS, FORMAT_VERSION, MONITOR, read_log
from breakout.storage.files import explaining_disk_errors, write_atomically
from breakout.storage.migrations import upgrade_monitor_rows
from breakout.storage.run_folder import RunFolder


class LogFile:
    """It remembers what it wrote, since an editor or a sync tool may put an older copy there."""

    def __init__(self, folder: RunFolder, name: str, content: bytes = b"") -> None:
        self._folder, self._name, self._content = folder, name, bytearray(content)
        self._stored = -1  # How many bytes the file should hold.
        self.write = self._content.extend
        self.sync()

    def flush(self) -> None:
        """For those who read it live. A failure is left for `sync` to report."""
        with contextlib.suppress(RunError):
            self.sync(to_disk=False)

    def sync(self, to_disk: bool = True) -> None:
        path = self._folder.path / self._name
        with explaining_disk_errors(path):
            if not path.exists() or path.stat().st_size != self._stored:
                write_atomically(path, bytes(self._content))
            else:
                with path.open("ab") as file:
                    file.write(self._content[self._stored :])
                    file.flush()
                    if to_disk:
                        os.fsync(file.fileno())
        self._stored = len(self._content)


class CsvLogs(Listener):
    def __init__(self, folder: RunFolder, game: str, steps: int) -> None:
        """Continue the files from `steps`. Later rows were not checkpointed, and are dropped."""
        self._files = {}
        for name, columns in COLUMNS.items():
            path = folder.path / name
            new = {"t_start": time.time(), "env_id": game}
            header, rows = read_log(path) if path.exists() else ({}, [])
            rows = upgrade_monitor_rows(rows) if name == MONITOR else rows
            if rows and list(rows[0]) != list(columns):
                raise InputError(f"{path} has lost a column. Restore it or move it away.")
            header = new | header | {"format_version": FORMAT_VERSION}
            lines = [f"#{json.dumps(header)}\n{','.join(columns)}\n".encode()]
            lines += [_line(*row.values()) for row in rows if row["step"] <= steps]
            self._files[name] = LogFile(folder, name, b"".join(lines))

    def on_episode(self, episode: Episode) -> None:
        row = (
            episode.score,
            episode.length,
            round(episode.seconds, 6),
            episode.steps,
            episode.truncated,
        )
        self._files[MONITOR].write(_line(*row, episode.mean_score_100))

    def on_evaluation(self, evaluation: EvaluationSummary) -> None:
        self._files[EVALUATIONS].write(_line(*dataclasses.astuple(evaluation)))

    def on_progress(self, progress: Progress) -> None:
        for file in self._files.values():
            file.flush()

    def on_checkpoint(self, progress: Progress) -> None:
        for file in self._files.values():
            file.sync()


def _line(*numbers: float | None) -> bytes:
    cells = ["" if x is None or math.isnan(x) else f"{x:.12g}" for x in numbers]
    return (",".join(cells) + "\n").encode()
