"""Seconds from launch until a preset has learned from its first rollout, beside a bare import.

python -m benchmarks.start_up [--only fast,lstm] [--beside DIR] [--repeats 5]

`speed.py` stops its clock when the threads start, and so misses whatever they compile first.
"""

import argparse
import collections
import statistics
import subprocess
import sys
import tempfile
import time

IMPORT = "import tensorflow, keras"
# The public API alone, so that it runs in any checkout.
SCRIPT = """
import os, sys, time, breakout

def callback(progress):
    if progress.steps:
        print(time.time(), flush=True)
        os._exit(0)

breakout.train(preset=sys.argv[1], run_dir=sys.argv[2], verbose=False, callback=callback)
"""


def measure(preset: str, checkout: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command, launched = [sys.executable, "-c", SCRIPT, preset, folder], time.time()
        return float(subprocess.check_output(command, cwd=checkout)) - launched


def measure_import() -> float:
    """What no program on TensorFlow can avoid."""
    script = "import os, tensorflow, keras; os._exit(0)"
    launched = time.time()
    subprocess.run([sys.executable, "-c", script], stderr=subprocess.DEVNULL, check=True)
    return time.time() - launched


def main(only: str, beside: str | None, repeats: int) -> None:
    runs = collections.defaultdict(list)
    for _ in range(repeats):  # In turn, so that a slow minute hits all alike.
        runs[IMPORT].append(measure_import())
        for preset in only.split(","):
            for checkout in filter(None, (".", beside)):
                runs[f"{preset} in {checkout}"].append(measure(preset, checkout))
    for name, each in runs.items():
        median = statistics.median(each)
        ratio = median / statistics.median(runs[IMPORT])
        print(f"{name}: {ratio:.2f} imports, median {median:.1f} s of", *(f"{s:.1f}" for s in each))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="fast,lstm", help="presets, by commas")
    parser.add_argument("--beside", metavar="DIR", help="another checkout, to time in turn")
    parser.add_argument("--repeats", type=int, default=5)
    main(**vars(parser.parse_args()))
