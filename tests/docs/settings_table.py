"""The table in docs/settings.md. To write it anew: python -m tests.docs.settings_table"""

import dataclasses
from pathlib import Path
from unittest import mock

from breakout import Settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
MARK = "<!-- The rest of this page is written by: python -m tests.docs.settings_table -->\n"
COLUMNS = {
    "`fast`": {},
    "`fast` on Gymnasium": {"game": "CartPole-v1"},
    "`paper`": {"preset": "paper"},
    "`textbook`": {"preset": "textbook"},
}


def cell(value):
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:g}"
    return value or "-"


def page():
    with mock.patch("breakout.settings.defaults.usable_cpus", return_value=2):
        columns = [Settings(**chosen) for chosen in COLUMNS.values()]
    lines = []
    for field in dataclasses.fields(Settings):
        if heading := field.metadata["group"]:
            lines += ["", f"## {heading}", "", f"| setting | meaning | {' | '.join(COLUMNS)} |"]
            lines.append("|---" * (2 + len(COLUMNS)) + "|")
        first, *others = (cell(getattr(settings, field.name)) for settings in columns)
        cells = [first, *("" if other == first else other for other in others)]
        help, options = field.metadata["help"], field.metadata["parser"].metavar.split("|")
        help += f" One of {', '.join(options)}." if len(options) > 1 else ""
        lines.append(f"| `{field.name}` | {help} |{'|'.join(cells)}|")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
