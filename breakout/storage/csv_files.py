"""`monitor.csv`, a row per game in Stable-Baselines3's format, and `evaluations.csv`."""

import csv
import json
import math
from pathlib import Path

from breakout.errors import InputError, check_format_version

FORMAT_VERSION = 1
MONITOR = "monitor.csv"
EVALUATIONS = "evaluations.csv"
COLUMNS = {
    MONITOR: ("r", "l", "t", "step", "truncated"),
    EVALUATIONS: ("step", "mean", "median", "max", "episodes", "truncated"),
}
Row = dict[str, float]


def read_log(path: Path) -> tuple[dict[str, object], list[Row]]:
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
