"""Keeps learning curves as small CSV files in docs/curves, and draws the docs' plots from them.

python -m benchmarks.curves                          redraw the plots
python -m benchmarks.curves --keep NAME RUN_DIR...   first keep these seeds as NAME.csv
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.ablations import TABLES, draw_rows, folder_name
from breakout.reports.curves import Curve, read_curve
from breakout.reports.events import WINDOW
from breakout.reports.plots import draw_curves, save_figure

DOCS = Path(__file__).parents[1] / "docs"
POINTS = 200
# Each picture's lines, from their label to their name in docs/curves.
PLOTS = {
    "fast": {"fast": "fast"},
    "textbook": {
        "textbook": "textbook",
        "textbook --as-printed": "as_printed",
        "textbook again": "textbook_seeds",
    },
}
PUBLISHED = {"fast": ["sb3_ppo", "sb3_a2c"], "textbook": ["textbook_2017"]}
# The curves in docs/curves/games, with the RL Zoo's published scores after 10M steps.
GAMES: dict[str, dict[str, float]] = {
    "pong": {"A2C": 17.3, "PPO": 21.0},
    "beam_rider": {"A2C": 2890, "PPO": 3397},
    "seaquest": {"A2C": 1721, "PPO": 1784},
    "space_invaders": {"A2C": 627, "PPO": 960},
}


def thinned(run_dir: Path) -> Curve:
    """Evenly spaced means of 100 games. The lowest and highest stay, since the docs quote them."""
    curve = read_curve(run_dir)
    curve = curve.at(curve.full)
    if not len(curve.steps):
        raise SystemExit(f"{run_dir} has fewer than {WINDOW} games.")
    even = np.searchsorted(curve.steps, np.linspace(curve.steps[0], curve.steps[-1], POINTS))
    kept = np.unique([*even, curve.scores.argmin(), curve.scores.argmax(), len(curve.steps) - 1])
    return curve.at(kept)


def write(path: Path, curves: list[Curve]) -> None:
    rows = [(run, *point[:3]) for run, curve in enumerate(curves) for point in np.transpose(curve)]
    header = "run,steps,minutes,mean_score_100"
    np.savetxt(path, rows, "%d,%d,%.1f,%.2f", header=header, comments="")


def read(path: Path) -> list[Curve]:
    rows = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1, ndmin=2)
    runs, steps, minutes, scores = rows.T
    points = Curve(steps, minutes, scores, full=np.full(len(rows), True))
    return [points.at(runs == run) for run in np.unique(runs)]


def draw_games(folder: Path) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    panels = list(figure.subplots(2, 2).flat)
    for axes, (game, published) in zip(panels, GAMES.items(), strict=True):
        for curve in read(folder / f"{game}.csv"):
            axes.plot(curve.steps / 1e6, curve.scores, lw=2, label="fast")
        for (name, score), style in zip(published.items(), ("--", ":"), strict=True):
            axes.axhline(score, color="grey", ls=style, label=f"{name} after 10M steps (published)")
        axes.set(title=game.replace("_", " ").title(), xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False)
    figure.supxlabel("steps (millions)", fontsize="medium")
    figure.supylabel("mean score of the last 100 games", fontsize="medium")
    return figure


def read_table(curves: Path, table: str) -> dict[str, list[Curve]]:
    """The seeds of each row of a table of `benchmarks.ablations`."""
    return {label: read(curves / table / f"{folder_name(label)}.csv") for label in TABLES[table]}


def redraw(curves: Path, images: Path) -> None:
    save_figure(draw_rows(read_table(curves, "departures")), images / "departures.png")
    save_figure(draw_games(curves / "games"), images / "games.png")
    for picture, lines in PLOTS.items():
        seeds = {label: read(curves / name) for label, name in lines.items()}
        figure = draw_curves(seeds, ["breakout"], published=PUBLISHED.get(picture, False))
        save_figure(figure, images / f"{picture}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--keep", nargs="+", metavar=("NAME", "RUN_DIR"))
    if keep := parser.parse_args().keep:
        name, *folders = keep
        if not folders:
            parser.error("name at least one run folder")
        write(DOCS / "curves" / f"{name}.csv", [thinned(Path(folder)) for folder in folders])
    redraw(DOCS / "curves", DOCS / "images")
