"""Steps and minutes until the mean of the last 100 games first reaches each score.

python -m benchmarks.milestones RUN_DIR...
"""

import argparse
from pathlib import Path

from breakout.reports.curves import Curve, read_curve

SCORES = (3, 30.5, 100, 300, 400)
STEPS = (250_000, 300_000, 500_000, *range(1_000_000, 100_000_001, 1_000_000))


def reaching(curve: Curve, score: float) -> Curve:
    """The points at which a mean of 100 games is at least that score."""
    return curve.at(curve.full & (curve.scores >= score))


def describe(run_dir: Path) -> None:
    curve = read_curve(run_dir)
    full = curve.at(curve.full)
    print(run_dir)
    for score in SCORES:
        reached, when = reaching(curve, score), "not reached"
        if len(reached.steps):
            when = f"{reached.steps[0] / 1e6:.2f}M steps, {reached.minutes[0]:.1f} minutes"
        print(f"  {score:g} points: {when}")
    if len(full.scores):
        print(f"  lowest: {full.scores.min():.2f}, highest: {full.scores.max():.1f}")
    for steps in STEPS:
        if curve.steps[-1] >= 0.995 * steps:  # The last game ends a little before the run does.
            print(f"  at {steps / 1e6:g}M steps: {curve.scores[curve.steps <= steps][-1]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dirs", nargs="+", type=Path)
    arguments = parser.parse_args()
    for folder in arguments.run_dirs:
        describe(folder)
