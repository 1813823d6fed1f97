"""Stops a run of two seeds at random moments, and checks that nothing that was saved is ever lost.

python -m benchmarks.kills [--kills 200] [--game toy_match] [--seed 0]

The signal is SIGKILL, SIGTERM or SIGHUP. The run saves continually, so that many land in the
middle of a write. Each seed gets half of them.
"""

import argparse
import collections
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from breakout.storage.checkpoint import RunState, read_checkpoint
from breakout.storage.csv_files import MONITOR, Row, read_log
from breakout.storage.loading import open_model
from breakout.storage.sweep_folder import SEEDS

PROGRAM = [sys.executable, "run_a3c.py"]


def saved_so_far(folder: Path) -> tuple[RunState, list[Row]]:
    """Opens every stored file, and returns the newest checkpoint with the games that it covers."""
    states = [read_checkpoint(path).state for path in sorted(folder.glob("checkpoints/*.npz"))]
    for model in folder.glob("*.keras"):
        open_model(model)
    if (folder / "summary.json").exists():
        json.loads((folder / "summary.json").read_text())
    if not states:
        return RunState(), []
    rows = [row for row in read_log(folder / MONITOR)[1] if row["step"] <= states[-1].steps]
    assert len(rows) == states[-1].episodes, "monitor.csv has a gap or a repeat"
    assert [row["r"] for row in rows[-100:]] == states[-1].recent_scores
    return states[-1], rows


def stop_once(command: list[str], run: Path, number: int, chance: random.Random) -> float:
    """Returns the seconds that the process took to end."""

    def newest_checkpoint() -> str:
        return max((path.name for path in run.glob("checkpoints/*.npz")), default="")

    before = newest_checkpoint()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (run.parent / SEEDS).exists():
            time.sleep(0.01)
        if chance.random() < 0.4:
            time.sleep(chance.uniform(0, 8))  # Anywhere in start-up, or just after.
        else:
            while process.poll() is None and newest_checkpoint() == before:
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 0.7))
        assert process.poll() is None, "the run ended by itself"
        trained, sent = newest_checkpoint() != before, time.monotonic()
        process.send_signal(number)
        # Python's own start comes before any handler.
        assert process.wait() in (-number, 128 + number)
    if trained and number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert saved_so_far(run)[1] == read_log(run / MONITOR)[1], "an orderly stop lost games"
    return time.monotonic() - sent


def check_curves(run: Path) -> None:
    assert saved_so_far(run)[1] == read_log(run / MONITOR)[1]
    points = [
        event.step
        for path in sorted(run.glob("events.*.a3c"))
        for event in LegacyEventFileLoader(str(path)).Load()
        if any(value.tag == "time/fps" for value in event.summary.value)
    ]
    assert points, "TensorBoard has no curve"
    assert points == sorted(set(points)), "TensorBoard has a repeat"


def main(kills: int, game: str, seed: int, folder: Path) -> None:
    chance, sent, mid_write, slowest = random.Random(seed), collections.Counter[str](), 0, 0.0
    flags = ["--game", game, "--threads=2", "--envs-per-thread=2", "--t-max=10", "--minibatches=1"]
    flags += ["--eval-every=0", "--checkpoint-seconds=0.01", "--seeds=0,1", f"--run-dir={folder}"]
    command, resume = [*PROGRAM, *flags], [*PROGRAM, "resume", str(folder)]
    runs, reached = [folder / "seed-0", folder / "seed-1"], []
    for run in runs:
        state, rows = RunState(), list[Row]()
        for _ in range(kills // 2):
            number = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
            slowest, command = max(slowest, stop_once(command, run, number, chance)), resume
            sent[number.name] += 1
            mid_write += any(run.rglob("*.partial"))
            new_state, new_rows = saved_so_far(run)
            assert new_state.steps >= state.steps, "steps were lost"
            assert new_rows[: len(rows)] == rows, "games were lost"
            state, rows = new_state, new_rows
            print(
                f"{sent.total()}, {number.name}: {run.name} kept {state.steps:,} steps", flush=True
            )
        assert rows, "no game was ever saved, so nothing was tested"
        reached.append(state.steps)
        if run == runs[0]:
            subprocess.run([*PROGRAM, "resume", run, f"--steps={state.steps + 100}"], check=True)

    subprocess.run([*resume, f"--steps={max(reached) + 500}"], check=True)
    for run in runs:
        assert saved_so_far(run)[0].steps >= max(reached) + 500
        check_curves(run)
    print(f"Survived {dict(sent)}. After {mid_write}, a half-written file lay in the folder.")
    print(f"The slowest stop took {slowest:.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--game", default="toy_match")
    parser.add_argument("--seed", type=int, default=0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, the runs would ignore it too.
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
