"""The table in docs/settings.md. To write it anew: python -m tests.docs.settings_table"""

from pathlib import Path
from unittest import mock

from breakout import Settings
from breakout.settings.settings import SETTINGS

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
    for name, (parser, help, _, heading) in SETTINGS.items():
        if heading:
            lines += ["", f"## {heading}", "", f"| setting | meaning | {' | '.join(COLUMNS)} |"]
            lines.append("|---" * (2 + len(COLUMNS)) + "|")
        first, *others = (cell(getattr(settings, name)) for settings in columns)
        cells = [first, *("" if other == first else other for other in others)]
        options = parser.metavar.split("|")
        help += f" One of {', '.join(options)}." if len(options) > 1 else ""
        lines.append(f"| `{name}` | {help} |{'|'.join(cells)}|")
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
