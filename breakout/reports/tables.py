"""The rows of a comparison as a table, in which a user's words stay plain text."""

import csv
import io
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tabulate import tabulate

from breakout.reports.labels import spell_out
from breakout.storage.files import write_atomically

Rows = list[dict[str, Any]]
# An underscore inside a word means nothing to Markdown, and reads better as it is.
_MARKUP = re.compile(r"[\\|*`<\[$&~]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    | {"[": "{[}", "*": "{*}"}  # Or the \\ before would take them for its own.
)
_WORDS = ("group", "differs in")  # The other columns hold numbers.
# In characters of LaTeX's small type. A column with a longer cell is wrapped, to a third of a page.
_PAGE_WIDTH, _LONGEST_CELL = 78, 25


def as_markdown(rows: Rows, notes: list[str]) -> str:
    def escape(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))

    columns = {title: list(map(escape, cells)) for title, cells in _columns(rows).items()}
    sides = ["left" if title in _WORDS else "right" for title in columns]
    table = tabulate(columns, "keys", "pipe", disable_numparse=True, colalign=sides)
    return "\n\n".join([table, *map(escape, notes)])


def as_latex(rows: Rows, notes: list[str]) -> str:
    """For `\\input`, with no package. Columns that overflow a page go on in another tabular."""
    # The notes say what a title has in brackets.
    columns = {title.partition(" (")[0]: cells for title, cells in _columns(rows).items()}
    # A list of settings reads badly in a narrow column.
    settings = zip(columns["group"], columns.pop("differs in", []), strict=False)
    notes = [*(f"{label}: {words}." for label, words in settings if words != "-"), *notes]
    widths = {title: max(map(len, [title, *cells])) for title, cells in columns.items()}
    parts = [["group"]]
    for title in list(columns)[1:]:
        width = sum(min(widths[each], _LONGEST_CELL) + 2 for each in [*parts[-1], title])
        if width > _PAGE_WIDTH or title == "mark":  # The columns about the mark stay together.
            parts.append(["group"])
        parts[-1].append(title)
    paragraphs = [_tabular({title: columns[title] for title in part}) for part in parts]
    paragraphs.append("\n\n".join(map(_as_latex_text, notes)))
    body = "\n\n\\medskip\n".join(paragraphs)
    return (
        f"\\begin{{flushleft}}\\small\\setlength{{\\tabcolsep}}{{4pt}}\n{body}\n\\end{{flushleft}}"
    )


def _tabular(columns: dict[str, list[str]]) -> str:
    def kind(title: str) -> str:
        if max(map(len, columns[title])) > _LONGEST_CELL:
            return r"p{0.33\linewidth}"
        return "l" if title in _WORDS else "r"

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(_as_latex_text, cells)) + r" \\"

    titles, rows = line(columns), map(line, zip(*columns.values(), strict=True))
    begin = r"\begin{tabular}{" + "".join(map(kind, columns)) + "}"
    return "\n".join([begin, r"\hline", titles, r"\hline", *rows, r"\hline", r"\end{tabular}"])


def _as_latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX).replace("--", "-{}-")


def as_csv(rows: Rows) -> str:
    """Every key of the rows, with numbers in full, and all text in quotes."""
    table = [_csv_cells(row) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, table[0], lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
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
    texts = {
        "differs_in": ", ".join(spell_out(row["differs_in"])),
        "rules": row["rules"],
        "failures": " ".join(row["failures"]),
    }
    # A spreadsheet that splits at semicolons or tabs heeds only the quotes of the first cell.
    row = row | {key: " ".join(text.replace(";", ",").split()) for key, text in texts.items()}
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
    """Each column's cells. A column with nothing in it is left out."""
    decimals = _decimals(rows)
    table = [_cells(row, decimals) for row in rows]
    return {
        title: [cells[title] or "-" for cells in table]
        for title in table[0]
        if any(cells[title] for cells in table)
    }


def _decimals(rows: Rows) -> int:
    """One for all scores: to show three digits of the largest, two of each, and every interval."""
    scores = [abs(row["final_score"] or 0) for row in rows]
    sizes = [max(scores) / 100, *(score / 10 for score in scores)]
    sizes += [row["interval"][1] - row["interval"][0] for row in rows if row["interval"]]
    return max([1, *(-math.floor(math.log10(size)) for size in sizes if size > 1e-12)])


def _cells(row: dict[str, Any], decimals: int) -> dict[str, str]:
    def number(value: float | None, decimals: int = 0) -> str:
        return "" if value is None else f"{value:,.{decimals}f}"

    def score(value: float | None) -> str:
        return number(value, decimals)

    games = sorted({min(row["games"]), max(row["games"])}) if row["games"] else []
    label = f", {row['name']}, "
    unsaid = [words for words in spell_out(row["differs_in"]) if f", {words}, " not in label]
    return {
        "group": row["name"],
        "seeds": number(row["seeds"]),
        "failed": number(len(row["failures"]) or None),
        "steps": number(row["steps"] or None),
        "games/seed": " to ".join(map(number, games)),
        f"final score ({row['scored_by']})": score(row["final_score"]),
        "95% interval": " to ".join(map(score, row["interval"] or [])),
        "each seed": ", ".join(map(score, row["final_scores"])) if row["seeds"] > 1 else "",
        "IQM": score(row["interquartile_mean"]),
        "95% bootstrap": " to ".join(map(score, row["bootstrap_interval"] or [])),
        "mark": score(row["mark"]),
        "reached by": "" if row["mark"] is None else f"{row['seeds_reaching']} of {row['seeds']}",
        "steps to it": number(row["steps_to_mark"]),
        "minutes": number(row["minutes_to_mark"], 1),
        "steps/s": number(row["steps_per_second"]),
        "differs in": ", ".join(unsaid),
    }
