"""Keeps learning curves as small CSV files in docs/curves, and draws the docs' plots from them.

python -m benchmarks.curves                          redraw the plots
python -m benchmarks.curves --keep NAME RUN_DIR...   first keep these seeds as NAME.csv
python -m benchmarks.curves --extend NAME RUN_DIR    or add a run that went on by --init-from
"""

import argparse
from pathlib import Path

import numpy as np

from breakout.reports.events import WINDOW
from breakout.reports.groups import Curve, Group, read_curve, read_groups
from breakout.reports.plots import draw_groups, save_figure

DOCS = Path(__file__).parents[1] / "docs"
POINTS = 200
# Each picture's lines, from their label to their name in docs/curves.
PLOTS = {
    "a3c_a2c": {"A3C": "a3c", "A2C": "a2c"},
    "fast": {"fast": "fast"},
    "pong": {"fast": "pong"},
    "presets": {"fast": "fast", "lstm": "lstm", "paper": "paper"},
    "textbook": {
        "textbook": "textbook",
        "textbook --as-printed": "as_printed",
        "textbook again": "textbook_seeds",
    },
}
PUBLISHED: dict[str, bool | list[str]] = {"fast": True, "textbook": ["textbook_2017"]}
GAMES = {"pong": "pong"}  # The other pictures are of Breakout.


def thinned(run_dir: Path) -> Curve:
    """Evenly spaced means of 100 games. The lowest and highest stay, since the docs quote them."""
    curve = Curve(*(column[WINDOW - 1 :] for column in read_curve(run_dir)))
    if not len(curve.steps):
        raise SystemExit(f"{run_dir} has fewer than {WINDOW} games.")
    even = np.searchsorted(curve.steps, np.linspace(curve.steps[0], curve.steps[-1], POINTS))
    kept = np.unique([*even, curve.scores.argmin(), curve.scores.argmax(), len(curve.steps) - 1])
    return Curve(*(column[kept] for column in curve))


def extended(curve: Curve, later: Curve) -> Curve:
    later = Curve(later.steps + curve.steps[-1], later.minutes + curve.minutes[-1], later.scores)
    return Curve(*map(np.concatenate, zip(curve, later, strict=True)))


def write(path: Path, curves: list[Curve]) -> None:
    rows = [(run, *point) for run, curve in enumerate(curves) for point in np.transpose(curve)]
    header = "run,steps,minutes,mean_score_100"
    np.savetxt(path, rows, "%d,%d,%.1f,%.2f", header=header, comments="")


def read(path: Path) -> list[Curve]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    return [Curve(*rows[rows[:, 0] == run, 1:].T) for run in np.unique(rows[:, 0])]


def redraw(curves: Path, images: Path) -> None:
    for picture, lines in PLOTS.items():
        groups = []
        for label, name in lines.items():
            path = curves / name  # A study keeps every game, for `compare` to read.
            seeds = read_groups([path])[0].curves if path.is_dir() else read(curves / f"{name}.csv")
            groups.append(Group({"game": GAMES.get(picture, "breakout")}, len(seeds), seeds, label))
        figure = draw_groups(groups, published=PUBLISHED.get(picture, False))
        save_figure(figure, images / f"{picture}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--keep", nargs="+", metavar=("NAME", "RUN_DIR"))
    parser.add_argument("--extend", nargs=2, metavar=("NAME", "RUN_DIR"))
    arguments = parser.parse_args()
    if given := arguments.keep or arguments.extend:
        file, runs = DOCS / "curves" / f"{given[0]}.csv", [thinned(Path(p)) for p in given[1:]]
        if not runs:
            parser.error("name at least one run folder")
        if arguments.extend:
            first, *others = read(file)
            runs = [extended(first, runs[0]), *others]
        write(file, runs)
    redraw(DOCS / "curves", DOCS / "images")
