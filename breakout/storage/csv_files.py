"""`monitor.csv`, a row per game in Stable-Baselines3's format, and `evaluations.csv`."""

import csv
import json
import math
from pathlib import Path
from typing import Any

from breakout.errors import InputError, check_format_version

FORMAT_VERSION = 1
MONITOR = "monitor.csv"
EVALUATIONS = "evaluations.csv"
COLUMNS = {
    MONITOR: ("r", "l", "t", "step", "truncated"),
    EVALUATIONS: ("step", "mean", "median", "max", "episodes", "truncated"),
}
Row = dict[str, float]


def read_log(path: Path) -> tuple[dict[str, Any], list[Row]]:
    """The header and rows. Any name but `evaluations.csv` is taken for a monitor file."""
    columns = COLUMNS.get(path.name, COLUMNS[MONITOR])
    needed = columns if path.name == EVALUATIONS else ("r", "l", "t")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    header: dict[str, Any] = {}
    titles: list[str] = []
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            cells = next(csv.reader([line]))
            if line.startswith(("#{", '"#{')):
                # A spreadsheet cuts the header into quoted cells at its commas.
                header = json.loads((",".join(cells) if line[0] == '"' else line).strip("#, "))
            elif "".join(cells).strip() and titles:
                if len(cells) != len(titles):
                    raise ValueError(f"it has {len(cells)} cells for {len(titles)} columns")
                row = dict(zip(titles, cells, strict=True))
                rows.append({name: _number(row[name]) for name in columns if name in row})
            elif set(needed) <= set(cells):
                titles = cells
        except (ValueError, csv.Error) as error:
            if number < len(lines):  # A last line with no ending may be half written.
                raise InputError(f"{path} is damaged at line {number}: {error}.") from error
    if not titles:
        raise InputError(f"{path} needs the columns {', '.join(needed)}, separated by commas.")
    check_format_version(header.get("format_version", 1), FORMAT_VERSION, path)
    return header, rows


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not finite")
    return number
