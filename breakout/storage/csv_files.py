"""`monitor.csv`, a row per game in Stable-Baselines3's format, and `evaluations.csv`."""

import csv
import json
import math
import re
from pathlib import Path
from typing import Any

from breakout.errors import InputError, check_format_version

FORMAT_VERSION = 2
MONITOR = "monitor.csv"
EVALUATIONS = "evaluations.csv"
COLUMNS = {
    MONITOR: ("r", "l", "t", "step", "truncated", "mean"),
    EVALUATIONS: ("step", "mean", "median", "max", "episodes", "truncated"),
}
_DELIMITERS = ",;\t"
Row = dict[str, float]


class _CommaError(ValueError):
    """1,234 may be a little over one or over a thousand, so it is refused."""


def read_log(path: Path) -> tuple[dict[str, Any], list[Row]]:
    """The header and rows. Any name but `evaluations.csv` is taken for a monitor file.

    A monitor file needs only `r`, `l` and `t`. Where its `mean` is blank, the row has NaN.
    """
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    kind = EVALUATIONS if path.name == EVALUATIONS else MONITOR
    needed = COLUMNS[kind] if kind == EVALUATIONS else ("r", "l", "t")
    start = next((i for i, line in enumerate(lines) if set(needed) <= set(_titles(line))), None)
    if start is None:
        what = "a table of evaluations" if kind == EVALUATIONS else "a monitor file"
        row = "evaluation" if kind == EVALUATIONS else "game"
        raise InputError(
            f"{path} is not {what}, which is UTF-8 text with a row for each {row} and the "
            f"columns {', '.join(needed)}. It begins {lines[0][:40]!r}."
        )

    titles, rows = _titles(lines[start]), []
    try:
        delimiter = csv.Sniffer().sniff(lines[start], _DELIMITERS).delimiter
    except csv.Error as error:
        raise InputError(f"{path} is damaged at line {start + 1}: {error}.") from error
    header = _read_header(lines[:start], delimiter, path)
    check_format_version(header.get("format_version", 1), FORMAT_VERSION, path)
    for number, line in enumerate(lines[start + 1 :], start + 2):
        ended = number < len(lines)  # A last line with no ending may be half written.
        try:
            if line.strip('" ' + _DELIMITERS):
                cells = next(csv.reader([line], delimiter=delimiter))
                rows.append(_read_row(cells, titles, kind, ended))
        except (ValueError, csv.Error) as error:
            if ended or isinstance(error, _CommaError):
                raise InputError(f"{path} is damaged at line {number}: {error}.") from error
    return header, rows


def _titles(line: str) -> list[str]:
    return [title.strip('" ').lower() for title in re.split(f"[{_DELIMITERS}]", line)]


def _read_header(lines: list[str], delimiter: str, path: Path) -> dict[str, Any]:
    line = next((line for line in lines if line.lstrip('"# ').startswith("{")), "{}")
    try:
        if line.startswith('"'):  # A spreadsheet has cut it into quoted cells at its commas.
            line = ",".join(next(csv.reader([line], delimiter=delimiter)))
        header: dict[str, Any] = json.loads(line.replace(delimiter, ",").strip("#, "))
        return header | {"t_start": _number(str(header.get("t_start", 0)))} if header else {}
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} has a damaged header: {error}.") from error


def _read_row(cells: list[str], titles: list[str], kind: str, ended: bool) -> Row:
    if len(cells) != len(titles):
        raise ValueError(f"it has {len(cells)} cells for {len(titles)} columns")
    texts = dict(zip(titles, cells, strict=True))
    # The mean comes last, so a line that was cut short may hold 32 for 323.1.
    blank = kind == MONITOR and not (ended and texts.get("mean", "").strip())
    return {
        name: math.nan if name == "mean" and blank else _number(texts[name])
        for name in COLUMNS[kind]
        if name in texts
    }


def _number(text: str) -> float:
    if "," in text:
        raise _CommaError(
            f"{text} has a decimal comma, or a comma between thousands. "
            "Save the file with decimal points, and no commas in its numbers"
        )
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not finite")
    return number
