"""`monitor.csv`, a row per game in Stable-Baselines3's format, and `evaluations.csv`."""

import csv
import dataclasses
import json
import math
import time
from pathlib import Path

from breakout.errors import InputError, check_format_version
from breakout.files import write_atomically
from breakout.reports.events import Assessment, Episode, Listener, Progress
from breakout.reports.log_file import LogFile

FORMAT_VERSION = 1
MONITOR = "monitor.csv"
EVALUATIONS = "evaluations.csv"
COLUMNS = {
    MONITOR: ("r", "l", "t", "step", "truncated"),
    EVALUATIONS: ("step", "mean", "median", "max", "episodes", "truncated"),
}

Row = dict[str, float]


def read_table(path: Path) -> tuple[dict[str, object], list[Row]]:
    """The header and rows. A last row with no line ending is half written, and is left out."""
    columns = COLUMNS[path.name]
    try:
        first, *lines = path.read_text(encoding="utf-8-sig").split("\n")[:-1]
        header = json.loads(first.removeprefix("#"))
        check_format_version(header.get("format_version"), FORMAT_VERSION, path)
        rows = [{name: float(row[name]) for name in columns} for row in csv.DictReader(lines)]
        if not all(math.isfinite(value) for row in rows for value in row.values()):
            raise ValueError("a number is not finite")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a run folder.") from error
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it or move it away.") from error
    return header, rows


class Tables(Listener):
    def __init__(self, folder: Path, game: str, steps: int) -> None:
        """Continue the tables from `steps`. Later rows were not checkpointed, and are dropped."""
        self._files = {}
        for name, columns in COLUMNS.items():
            path = folder / name
            new = {"t_start": time.time(), "env_id": game, "format_version": FORMAT_VERSION}
            header, rows = read_table(path) if path.exists() else (new, [])
            lines = [f"#{json.dumps(header)}\n{','.join(columns)}\n".encode()]
            lines += [_line(*row.values()) for row in rows if row["step"] <= steps]
            write_atomically(path, b"".join(lines))
            self._files[name] = LogFile(path)

    def on_episode(self, episode: Episode) -> None:
        row = episode.score, episode.length, episode.seconds, episode.steps, episode.truncated
        self._files[MONITOR].write(_line(*row))

    def on_assessment(self, assessment: Assessment) -> None:
        self._files[EVALUATIONS].write(_line(*dataclasses.astuple(assessment)))

    def on_checkpoint(self, progress: Progress) -> None:
        for file in self._files.values():
            file.sync()

    def close(self) -> None:
        for file in self._files.values():
            file.close()


def _line(*numbers: float) -> bytes:
    return (",".join(f"{round(number, 6):.15g}" for number in numbers) + "\n").encode()
