"""Does a run's memory stay flat? Trains with the given flags and samples resident memory.

python -m benchmarks.memory RUN_DIR --steps 3M
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

WARM_UP_STEPS = 300_000
ALLOWED_GROWTH = 0.05
SAMPLES_COMPARED = 12  # A minute at each end, since single samples jump with the rollouts.


def steps_so_far(run_dir: Path) -> int:
    """From the end of monitor.csv, which is cheaper than reading it all."""
    try:
        with (run_dir / "monitor.csv").open("rb") as file:
            file.seek(-100, 2)
            return int(file.read().split(b"\n")[-2].split(b",")[3])
    except (OSError, ValueError):
        return 0


def main(run_dir: Path, flags: list[str]) -> int:
    run = subprocess.Popen([sys.executable, "run_a3c.py", "--run-dir", run_dir, *flags])
    process, samples = psutil.Process(run.pid), []
    while run.poll() is None:
        if megabytes := process.memory_info().rss / 1e6:
            samples.append((steps_so_far(run_dir), megabytes))
        time.sleep(5)
    (run_dir / "memory.csv").write_text("".join(f"{s},{mb:.0f}\n" for s, mb in samples))
    warm = [(steps, megabytes) for steps, megabytes in samples if steps >= WARM_UP_STEPS]
    if run.returncode or len(warm) < 2 * SAMPLES_COMPARED:
        print("The run failed, or was too short to judge.")
        return 1
    first, last = (
        statistics.median(megabytes for _, megabytes in end)
        for end in (warm[:SAMPLES_COMPARED], warm[-SAMPLES_COMPARED:])
    )
    print(
        f"{first:.0f} MB at {warm[0][0]:,} steps, {last:.0f} MB at {warm[-1][0]:,}: "
        f"{last / first - 1:+.1%}. Largest sample {max(mb for _, mb in samples):.0f} MB."
    )
    return int(last / first - 1 >= ALLOWED_GROWTH)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) if len(sys.argv) > 1 else __doc__)
