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
    """The header and rows, also of a file that a spreadsheet has saved.

    Any name but `evaluations.csv` is a monitor file, which needs only `r`, `l` and `t`.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a run folder.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Give a CSV file saved as UTF-8.") from error
    columns = COLUMNS.get(path.name, COLUMNS[MONITOR])
    needed = columns if path.name == EVALUATIONS else columns[:3]
    lines = text.split("\n")
    try:
        start, delimiter, names = _find_titles(lines, needed)
        header = _read_header(lines[:start], delimiter)
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is damaged, or is no log: {error}.") from error
    if "format_version" in header:
        check_format_version(header["format_version"], FORMAT_VERSION, path)

    rows = []
    for number, line in enumerate(lines[start + 1 :], start + 2):
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            if any(cells[len(names) :]):
                raise ValueError("it has more cells than there are columns")
            if any(cells):
                row = dict(zip(names, cells + [""] * len(names), strict=False))
                rows.append({n: _number(row[n], delimiter) for n in columns if n in names})
        except (ValueError, csv.Error) as error:
            if number < len(lines):  # A last line with no ending may be half written.
                raise InputError(f"{path} is damaged at line {number}: {error}.") from error
    return header, rows


def _find_titles(lines: list[str], needed: tuple[str, ...]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))]
            if set(needed) <= set(names):
                return index, delimiter, names
    raise ValueError(f"no line names the columns {', '.join(needed)}")


def _read_header(lines: list[str], delimiter: str) -> dict[str, Any]:
    for line in lines:
        if line.startswith(("#{", '"#{')):
            if line.startswith('"'):  # A spreadsheet has cut it into cells at its commas.
                line = ",".join(next(csv.reader([line], delimiter=delimiter)))
            header: dict[str, Any] = json.loads(line[1:].rstrip(",;\t "))
            return header | {"t_start": _number(str(header.get("t_start", 0)), ",")}
    return {}


def _number(text: str, delimiter: str) -> float:
    # Spreadsheets use semicolons where the comma is the decimal mark.
    number = float(text.replace(",", ".") if delimiter == ";" else text)
    if not math.isfinite(number):
        raise ValueError(f"{text} is not finite")
    return number
