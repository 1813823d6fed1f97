"""What a comparison needs to know of one run: what was trained, and how it went."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breakout.errors import InputError
from breakout.reports.curves import Curve, game_of, monitor_files, read_curve
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import EVALUATIONS, MONITOR, Row, read_log


@dataclass(frozen=True)
class Run:
    path: Path
    settings: dict[str, Any]
    curve: Curve
    has_config: bool = False  # A bare log tells only its game.
    fingerprint: str | None = None  # Of the user's own functions and the starting model.
    evaluation: Row | None = None  # The last, which in a finished run is of the final weights.


def read_run(path: Path, frame_skip: int | None) -> Run:
    """`path` is a folder that holds monitor files, or one such file."""
    file, curve = monitor_files(path)[0], read_curve(path, frame_skip)
    header, config = read_log(file)[0], file.with_name("config.toml")
    is_ours = file.name == MONITOR and ("format_version" in header or not header)
    if not (is_ours and config.exists()):
        return Run(path.resolve(), {"game": game_of(header)}, curve)
    evaluations = read_log(path / EVALUATIONS)[1] if (path / EVALUATIONS).exists() else []
    last = evaluations[-1] if evaluations else None
    return Run(path.resolve(), read_config(config), curve, True, _fingerprint(path), last)


def _fingerprint(folder: Path) -> str | None:
    summary = folder / "summary.json"
    try:
        found = json.loads(summary.read_bytes()).get("fingerprint") if summary.exists() else None
    except (ValueError, AttributeError) as error:
        raise InputError(f"{summary} is damaged ({error}). Restore it or move it away.") from error
    return str(found) if found else None
