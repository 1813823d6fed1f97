"""Kills one run at random moments, and checks that nothing before a checkpoint is ever lost.

python -m benchmarks.kills [--kills 50] [--game toy_match] [--seed 0]

The run saves continually, so that many kills land in the middle of a write.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from breakout.storage.checkpoint import RunState, read_checkpoint
from breakout.storage.csv_files import MONITOR, Row, read_log
from breakout.storage.loading import open_model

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


def kill_once(command: list[str], folder: Path, chance: random.Random) -> None:
    def newest_checkpoint() -> str:
        return max((path.name for path in folder.glob("checkpoints/*.npz")), default="")

    before = newest_checkpoint()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (folder / "config.toml").exists():
            time.sleep(0.01)
        if chance.random() < 0.3:
            time.sleep(chance.uniform(0, 10))  # Anywhere in start-up, or just after.
        else:
            while process.poll() is None and newest_checkpoint() == before:
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 1.5))
        assert process.poll() is None, "the run ended by itself"
        process.kill()


def main(kills: int, game: str, seed: int, folder: Path) -> None:
    chance, state, mid_write = random.Random(seed), RunState(), 0
    rows: list[Row] = []
    flags = ["--game", game, "--threads=2", "--envs-per-thread=2", "--t-max=10", "--minibatches=1"]
    command = [
        *PROGRAM,
        *flags,
        "--eval-every=0",
        "--checkpoint-seconds=0.01",
        f"--run-dir={folder}",
    ]
    for kill in range(1, kills + 1):
        kill_once(command, folder, chance)
        command = [*PROGRAM, "resume", str(folder)]
        mid_write += any(folder.rglob("*.partial"))
        new_state, new_rows = saved_so_far(folder)
        assert new_state.steps >= state.steps, "steps were lost"
        assert new_rows[: len(rows)] == rows, "games were lost"
        state, rows = new_state, new_rows
        print(f"kill {kill}: {state.steps:,} steps and {state.episodes:,} games kept", flush=True)

    assert rows, "no game was ever saved, so nothing was tested"
    subprocess.run([*command, f"--steps={state.steps + 500}"], check=True)
    assert saved_so_far(folder)[1] == read_log(folder / MONITOR)[1]
    points = [
        event.step
        for path in sorted(folder.glob("events.*"))
        for event in LegacyEventFileLoader(str(path)).Load()
        if any(value.tag == "time/fps" for value in event.summary.value)
    ]
    assert points, "TensorBoard has no curve"
    assert points == sorted(set(points)), "TensorBoard has a repeat"
    print(f"Survived {kills} kills, {mid_write} of which left a half-written file.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--game", default="toy_match")
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
