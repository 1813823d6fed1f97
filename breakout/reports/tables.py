"""The rows of a comparison as a table, in which a user's words stay plain text."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from tabulate import tabulate

from breakout.reports.labels import spell_out
from breakout.reports.scores import format_interval, format_score
from breakout.storage.files import write_atomically

Rows = list[dict[str, Any]]
# An underscore inside a word means nothing to Markdown, and reads better as it is.
_MARKUP = re.compile(r"[\\|*`<\[$&~]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(rows: Rows, notes: list[str]) -> str:
    def escape(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text)

    columns = {title: list(map(escape, cells)) for title, cells in _columns(rows).items()}
    table = tabulate(columns, "keys", "github", disable_numparse=True)
    return "\n\n".join([table, *map(escape, notes)])


def as_latex(rows: Rows, notes: list[str]) -> str:
    table = tabulate(_columns(rows), "keys", "latex", disable_numparse=True)
    # tabulate leaves these, but LaTeX prints | as a dash, and takes [ and * into the \\ before.
    table = table.translate(str.maketrans({"|": r"\textbar{}", "[": "{[}", "*": "{*}"}))
    return "\n".join([table, *(f"% {' '.join(note.split())}" for note in notes)])


def as_csv(rows: Rows) -> str:
    """Every key of the rows, with numbers in full."""
    table = [_csv_cells(row) for row in rows]
    writer = csv.DictWriter(text := io.StringIO(), table[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()


def save_table(rows: Rows, notes: list[str], path: Path) -> None:
    if path.suffix.lower() == ".csv":
        text = as_csv(rows)
    else:
        text = (as_latex if path.suffix.lower() == ".tex" else as_markdown)(rows, notes) + "\n"
    write_atomically(path, text.encode(errors="replace"))


def _csv_cells(row: dict[str, Any]) -> dict[str, Any]:
    row = row | {"differs_in": ", ".join(spell_out(row["differs_in"]))}
    cells: dict[str, Any] = {}
    for key, value in row.items():
        if key.endswith("interval"):
            cells[f"{key}_low"], cells[f"{key}_high"] = value or (None, None)
        elif isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            cells[key] = f"'{value}"  # Or a spreadsheet would take it for a formula.
        else:
            cells[key] = value
    return cells


def _columns(rows: Rows) -> dict[str, list[str]]:
    """Each column's cells, on one line each. A column with nothing in it is left out."""
    table = [_cells(row) for row in rows]
    return {
        title: [" ".join(cells[title].split()) or "-" for cells in table]
        for title in table[0]
        if any(cells[title] for cells in table)
    }


def _cells(row: dict[str, Any]) -> dict[str, str]:
    def number(key: str, style: str) -> str:
        return "" if row[key] is None else format(row[key], style)

    def score(key: str) -> str:
        return "" if row[key] is None else format_score(row[key])

    def interval(key: str) -> str:
        return "" if row[key] is None else format_interval(*row[key])

    return {
        "group": row["name"],
        "differs in": ", ".join(spell_out(row["differs_in"])),
        "seeds": number("seeds", "d"),
        "steps": number("steps", ","),
        f"final score ({row['scored_by']})": score("final_score"),
        "each seed": ", ".join(map(format_score, row["final_scores"])) if row["seeds"] > 1 else "",
        "95% interval": interval("interval"),
        "IQM": score("interquartile_mean"),
        "95% bootstrap": interval("bootstrap_interval"),
        "mark": score("mark"),
        "reached by": "" if row["mark"] is None else f"{row['seeds_reaching']} of {row['seeds']}",
        "steps to it": number("steps_to_mark", ",.0f"),
        "minutes": number("minutes_to_mark", ".1f"),
        "steps/s": number("steps_per_second", ",.0f"),
    }
