"""The rows of a comparison as a table, in which a user's words stay plain text."""

import re
from typing import Any

from tabulate import tabulate

from breakout.reports.labels import spell_out
from breakout.reports.scores import format_interval, format_score

Rows = list[dict[str, Any]]
# An underscore inside a word means nothing to Markdown, and reads better as it is.
_MARKUP = re.compile(r"[\\|*`<\[$&~]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(rows: Rows, notes: list[str]) -> str:
    def escape(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text)

    columns = {title: list(map(escape, cells)) for title, cells in _columns(rows).items()}
    table = tabulate(columns, "keys", "github", disable_numparse=True)
    return "\n\n".join([table, *map(escape, notes)])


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
        "final score": score("final_score"),
        "95% interval": interval("interval"),
        "mark": score("mark"),
        "reached by": "" if row["mark"] is None else f"{row['seeds_reaching']} of {row['seeds']}",
        "steps to it": number("steps_to_mark", ",.0f"),
        "minutes": number("minutes_to_mark", ".1f"),
        "steps/s": number("steps_per_second", ",.0f"),
    }
