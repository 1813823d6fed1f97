"""What each of the default's departures buys, and what more threads cost, on Breakout.

python -m benchmarks.ablations RUN_DIR [--table departures|threads] [--seeds 10,11,12] [--steps 1M]

Each run stops early in the default's schedule of 6M steps. This goes on from whatever RUN_DIR
already holds, prints the table, and draws RUN_DIR/TABLE.png.
"""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import breakout
from benchmarks.milestones import reaching
from breakout.cli.commands import cli
from breakout.reports.curves import Curve, read_curve
from breakout.reports.plots import save_figure
from breakout.reports.scores import HUMAN_SCORE
from breakout.settings.values import Count, Seeds

DEFAULT = "the default"
TABLES = {
    "departures": [
        DEFAULT,
        "--envs-per-thread 1 --t-max 5",
        "--no-normalise",
        "--gae-lambda 1",
        "--minibatches 1",
        "--optimizer rmsprop",
        "--averaging 0",
        "--loss paper",
    ],
    "threads": [
        DEFAULT,
        "--threads 8",
        "--threads 8 --no-lookahead",
        "--threads 16 --delay 4",
        "--threads 16 --delay 4 --no-lookahead",
    ],
}
# Each row is compared with the default, except these.
CONTROLS = {
    "--loss paper": "--averaging 0",  # It turns averaging off too.
    "--threads 8 --no-lookahead": "--threads 8",
    "--threads 16 --delay 4 --no-lookahead": "--threads 16 --delay 4",
}


def settings_of(label: str) -> dict[str, Any]:
    words = f"--threads 2 --eval-every 0 {label.removeprefix(DEFAULT)}".split()
    given = cli.commands["train"].make_context("train", words).params
    return {name: given[name] for name in breakout.Settings().as_dict() if given[name] is not None}


def folder_name(label: str) -> str:
    return re.sub(r"\W+", "_", label).strip("_")


def trained(run: Path, settings: dict[str, Any], steps: int) -> Curve:
    def below(progress: breakout.Progress) -> bool:
        return progress.steps < steps

    summary = run / "summary.json"
    if not (run / "config.toml").exists():
        breakout.train(run_dir=run, callback=below, verbose=False, **settings)
    elif not summary.exists() or json.loads(summary.read_text())["steps"] < steps:
        breakout.resume(run, callback=below, verbose=False)
    curve = read_curve(run)
    return curve.at(curve.steps <= steps)


def steps_to_human(curve: Curve) -> str:
    reached = reaching(curve, HUMAN_SCORE).steps
    return f"{reached[0] / 1e6:.2f}M" if len(reached) else "never"


def staleness(run: Path) -> float:
    """The run's mean, over the points of its TensorBoard curve."""
    events = EventAccumulator(str(run), size_guidance={"scalars": 0}).Reload()
    return float(np.mean([point.value for point in events.Scalars("train/gradient_staleness")]))


def row(label: str, runs: list[Path], curves: list[Curve]) -> str:
    late = np.mean([staleness(run) for run in runs])
    reached = ", ".join(map(steps_to_human, curves))
    scores = [curve.scores[-1] for curve in curves]
    each = ", ".join(f"{score:.1f}" for score in scores)
    name = label if label == DEFAULT else f"`{label}`"
    return f"| {name} | {late:.1f} | {reached} | {each} | {np.mean(scores):.0f} |"


def draw_rows(rows: dict[str, list[Curve]]) -> Figure:
    """A panel for each row, with its seeds over those of its control."""
    labels = [label for label in rows if label != DEFAULT]
    columns = 4
    lines = math.ceil(len(labels) / columns)
    figure = Figure(figsize=(11, 0.4 + 2.6 * lines), layout="constrained")
    for place, label in enumerate(labels, 1):
        first = figure.axes[0] if figure.axes else None
        axes = figure.add_subplot(lines, columns, place, sharex=first, sharey=first)
        for name, colour in ((CONTROLS.get(label, DEFAULT), "darkgrey"), (label, "C0")):
            for curve in rows[name]:
                (line,) = axes.plot(curve.steps / 1e6, curve.scores, color=colour, lw=1.2)
            line.set_label(name)
        axes.legend(loc="upper left", frameon=False, fontsize="small", handlelength=1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("steps (millions)", fontsize="medium")
    figure.supylabel("mean score of the last 100 games", fontsize="medium")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--table", choices=TABLES, default="departures")
    parser.add_argument("--seeds", default="10,11,12")  # None of them chose the recipe.
    parser.add_argument("--steps", default="1M")
    arguments = parser.parse_args()
    seeds, steps = Seeds().parse("seeds", arguments.seeds), Count(1).parse("steps", arguments.steps)

    rows = {}
    print(f"| run | staleness | steps to {HUMAN_SCORE} | score at {arguments.steps} | mean |")
    print("|---|---|---|---|---|")
    for label in TABLES[arguments.table]:
        folder, settings = arguments.run_dir / folder_name(label), settings_of(label)
        runs = {seed: folder / f"seed-{seed}" for seed in seeds}
        rows[label] = [trained(run, settings | {"seed": x}, steps) for x, run in runs.items()]
        print(row(label, [*runs.values()], rows[label]), flush=True)
    save_figure(draw_rows(rows), arguments.run_dir / f"{arguments.table}.png")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit("Stopped. Give the same command again to go on.") from None
