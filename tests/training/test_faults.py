"""Real signals, real kills and real full disks."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import breakout
from breakout.cli import main
from breakout.games.toy import Toy
from breakout.storage.agent_spec import all_finite
from breakout.storage.checkpoint import read_checkpoint, write_checkpoint
from tests.helpers import (
    PROGRAM,
    TOY_FLAGS,
    has_saved_steps,
    monitor,
    start,
    summary,
    train_toy,
    wait_until,
)
from tests.training.test_resume import assert_continuous, checkpoints

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def has_loaded(process, library):
    if sys.platform != "linux":
        return True
    return any(library in region.path for region in psutil.Process(process.pid).memory_maps())


def stop(process, number):
    process.send_signal(number)
    try:
        out, err = process.communicate()
    finally:
        process.kill()
    assert (process.returncode, err) == (128 + number, "")
    return out


@pytest.mark.slow
@posix_only
def test_one_run_survives_signals_a_rival_and_a_kill(tmp_path, capsys):
    def playing_past(games):
        return (tmp_path / "monitor.csv").exists() and len(monitor(tmp_path)) > games + 10

    process = start(*TOY_FLAGS, "--run-dir", tmp_path)
    wait_until((tmp_path / "config.toml").exists)
    wait_until(lambda: has_loaded(process, "tensorflow"))
    out = stop(process, signal.SIGINT)
    assert "resume" in out
    assert "during start-up" in out
    assert "is saved" not in out

    process = start("resume", tmp_path)
    wait_until(lambda: playing_past(0))
    assert main(["resume", str(tmp_path)]) == 2
    assert "Another process" in capsys.readouterr().err
    assert not has_saved_steps(tmp_path)
    stop(process, signal.SIGTERM)
    assert_continuous(tmp_path)

    saved = summary(tmp_path)
    process = start("resume", tmp_path)
    wait_until(lambda: playing_past(saved["episodes"]))
    process.kill()
    process.communicate()
    assert main(["resume", str(tmp_path), "--steps", str(saved["steps"] + 200)]) == 0
    assert f"Resuming at {saved['steps']:,} steps" in capsys.readouterr().out
    assert_continuous(tmp_path)


@posix_only
def test_ctrl_c_saves_and_then_reaches_the_caller(tmp_path):
    def press(progress):
        if progress.steps:
            signal.raise_signal(signal.SIGINT)

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train_toy(tmp_path, callback=press)
    assert has_saved_steps(tmp_path)
    assert signal.getsignal(signal.SIGINT) is handler


@posix_only
def test_sigterm_while_many_games_are_being_made(tmp_path):
    folder = tmp_path / "실험"
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}  # Cannot print the folder's name.
    process = start("--threads=16", "--run-dir", folder, env=env)
    wait_until((folder / "config.toml").exists)
    wait_until(lambda: psutil.Process(process.pid).num_threads() > 16)
    stop(process, signal.SIGTERM)


def test_a_broken_optimizer_state_is_not_written(finished_run, tmp_path):
    checkpoint = read_checkpoint(checkpoints(finished_run)[-1])
    checkpoint.optimizer_state["0/velocity/value_bias"][0] = float("inf")
    with pytest.raises(breakout.RunError, match="NaN or infinite"):
        write_checkpoint(tmp_path, checkpoint)
    assert not list(tmp_path.iterdir())


def sabotage_worker_1(monkeypatch, fault):
    advance, calls = Toy.advance, iter(range(30))

    def faulty_advance(pipeline, actions):
        if threading.current_thread().name == "worker 1" and next(calls, None) is None:
            fault()
        return advance(pipeline, actions)

    monkeypatch.setattr(Toy, "advance", faulty_advance)


def test_a_workers_exception_saves_and_exits_1(tmp_path, monkeypatch, capsys):
    sabotage_worker_1(monkeypatch, lambda: 1 / 0)
    assert main([*TOY_FLAGS, "--run-dir", str(tmp_path)]) == 1
    assert "worker 1 failed: ZeroDivisionError" in capsys.readouterr().err
    assert has_saved_steps(tmp_path)


@pytest.mark.slow
def test_a_stalled_worker_is_reported(tmp_path, monkeypatch):
    released = threading.Event()
    sabotage_worker_1(monkeypatch, released.wait)
    with pytest.raises(breakout.RunError, match=r"worker 1 stalled.*in wait"):
        train_toy(tmp_path, stall_seconds=4)
    released.set()
    assert has_saved_steps(tmp_path)


@pytest.mark.slow
def test_divergence_stops_the_run_and_reaches_no_file(run_copy):
    config = run_copy / "config.toml"
    config.write_text(config.read_text().replace("learning_rate = 0.0007", "learning_rate = 1e30"))
    model = (run_copy / "model.keras").read_bytes()
    with pytest.raises(breakout.RunError, match="lower --learning-rate"):
        breakout.resume(run_copy, steps=100_000, checkpoint_seconds=60, verbose=False)
    assert (run_copy / "model.keras").read_bytes() == model
    assert all(all_finite(read_checkpoint(path).weights) for path in checkpoints(run_copy))


@pytest.mark.slow
def test_more_threads_than_steps_and_no_finished_game(tmp_path, capsys):
    flags = ["--threads", "4", "--steps", "1", "--t-max", "1", "--envs-per-thread", "1"]
    assert main([*TOY_FLAGS, *flags, "--run-dir", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    assert "Too few games have ended" in out
    assert "nan" not in out.replace(str(tmp_path), "").lower()
    assert 1 <= summary(tmp_path)["steps"] <= 4
    assert summary(tmp_path)["mean_score_100"] is None
    assert main(["plot", str(tmp_path), "--out", str(tmp_path / "x.png")]) == 2


@pytest.mark.slow
def test_a_full_and_then_read_only_disk(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*private, "true"]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    (tmp_path / "disk").mkdir()
    # Room for two checkpoints and the models, but not for a third checkpoint.
    script = """
        mount -t tmpfs -o size=26m tmpfs disk || exit
        "$@" --run-dir disk/run --checkpoint-seconds 0.3; echo "status $?"
        cp -r disk/run copy
        mount -o remount,ro disk
        "$1" "$2" resume disk/run; echo "status $?"
    """
    command = [*private, "sh", "-c", script, "sh", *PROGRAM, *TOY_FLAGS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    full, read_only = done.stderr.splitlines()
    assert "No space left" in full
    assert "Read-only" in read_only
    assert done.stdout.endswith("status 1\nstatus 2\n")
    assert [read_checkpoint(path) for path in checkpoints(tmp_path / "copy")]
    assert breakout.load_agent(tmp_path / "copy").spec.game.game == "toy_match"
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.slow
@posix_only
def test_a_suspended_run_does_not_spend_its_minutes(tmp_path):
    process = start(*TOY_FLAGS, "--minutes=0.1", "--run-dir", tmp_path)
    wait_until(lambda: (tmp_path / "monitor.csv").exists() and monitor(tmp_path))
    process.send_signal(signal.SIGSTOP)
    time.sleep(7)  # Longer than the whole budget.
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    times = [0, *(row["t"] for row in monitor(tmp_path)), summary(tmp_path)["seconds"]]
    assert np.diff(times).max() < 7, "the run's clock did not leap"
