"""The default recipe's speed, as a share of another checkout's.

python -m benchmarks.beside DIR [--seconds 90] [--repeats 3]

The two train at the same time, so the machine's ups and downs hit both alike. Timed in turn,
runs differ by 10% or more.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

WARM_UP_SECONDS = 40  # Both have started by then.
# Only the documented API, which every version has.
TRAIN = """
import sys, time, breakout
notes = []  # Printed at the end: nobody reads the pipe until then, and it could fill up.
def note(progress):
    notes.append(f"{time.time()} {progress.steps}")
    return time.time() < float(sys.argv[2])
breakout.train(run_dir=sys.argv[1], eval_every=0, verbose=False, callback=note)
for line in notes:
    print(line)
"""


def race(checkouts: list[Path], seconds: float) -> list[tuple[float, float]]:
    """Each checkout's steps a second and peak gigabytes."""
    start = time.time() + WARM_UP_SECONDS
    end = start + seconds
    with tempfile.TemporaryDirectory() as scratch:
        processes = [
            psutil.Popen(
                [sys.executable, "-c", TRAIN, f"{scratch}/{index}", str(end)],
                cwd=checkout,
                stdout=subprocess.PIPE,
                text=True,
            )
            for index, checkout in enumerate(checkouts)
        ]
        memory = []
        while time.time() < end:
            memory.append([process.memory_info().rss / 1e9 for process in processes])
            time.sleep(0.25)
        logs = [process.communicate()[0] for process in processes]

    speeds = []
    for checkout, process, log in zip(checkouts, processes, logs, strict=True):
        if process.returncode:
            sys.exit(f"Training failed in {checkout}.")
        times, steps = np.loadtxt(log.splitlines(), unpack=True)
        first, last = np.interp([start, end], times, steps, left=0)
        if not first:
            sys.exit(f"{checkout} took over {WARM_UP_SECONDS} seconds to start.")
        speeds.append((last - first) / seconds)
    return list(zip(speeds, np.max(memory, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, metavar="DIR")
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if not (arguments.checkout / "breakout").is_dir():  # Python would find the installed one.
        parser.error(f"{arguments.checkout} is not a checkout of this project.")

    ratios = []
    for _ in range(arguments.repeats):
        checkouts = [Path(__file__).parents[1], arguments.checkout]
        (ours, our_peak), (theirs, their_peak) = race(checkouts, arguments.seconds)
        ratios.append(ours / theirs)
        print(
            f"{ratios[-1]:.3f}: {ours:.0f} steps/s in {our_peak:.2f} GB, "
            f"beside {theirs:.0f} in {their_peak:.2f} GB"
        )
    print(f"median {statistics.median(ratios):.3f}")


if __name__ == "__main__":
    main()
