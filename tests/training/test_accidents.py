"""What happens to a run that is left going overnight."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import breakout
from breakout.speed.fusing import HAS_XLA
from breakout.storage.checkpoint import read_newest
from tests.helpers import (
    PROGRAM,
    ROOT,
    TOY_FLAGS,
    has_saved_steps,
    monitor,
    scalars,
    summary,
    train_toy,
    wait_until,
)
from tests.training.test_resume import assert_continuous, checkpoints

pytestmark = pytest.mark.slow
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid, /proc or /dev/full")


def games(folder):
    return len(monitor(folder)) if (folder / "monitor.csv").exists() else 0


@linux_only
def test_closing_the_terminal_saves_the_run(tmp_path):
    ours, theirs = os.openpty()
    command = ["setsid", "--ctty", *PROGRAM, *TOY_FLAGS, f"--run-dir={tmp_path}"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    while not games(tmp_path):
        os.read(ours, 9999)
    os.close(ours)
    assert process.wait() == 128 + signal.SIGHUP
    assert_continuous(tmp_path)


@linux_only
def test_under_nohup_and_with_its_output_on_a_full_disk_it_trains_on(tmp_path):
    command = ["nohup", *PROGRAM, *TOY_FLAGS, "--steps=3000", f"--run-dir={tmp_path}"]
    with open("/dev/full", "w") as full:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=full, stderr=full)
    wait_until(lambda: games(tmp_path) or process.poll() is not None)
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 0
    assert summary(tmp_path)["steps"] >= 3000


@linux_only
def test_a_result_that_cannot_be_written_exits_1(finished_run):
    notebook = os.environ | {"MPLBACKEND": "no_such_backend", "PYTHONUNBUFFERED": ""}
    for command in (["eval", "--episodes=1"], ["compare"]):
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [*PROGRAM, *command, finished_run, "--json"],
                stdout=full,
                stderr=subprocess.PIPE,
                text=True,
                env=notebook,
            )
        assert done.returncode == 1
        assert "Cannot write the result: No space left" in done.stderr


def meddle(folder, *accidents):
    """Train, with each accident after more games than the last, and then for some more."""
    waiting, seen = list(accidents), [0]

    def callback(progress):
        if progress.episodes > seen[-1]:
            seen.append(progress.episodes)
            if not waiting:
                return False
            waiting.pop(0)()

    return train_toy(folder, callback=callback)


@linux_only
def test_a_folder_that_is_renamed_moved_and_deleted_loses_nothing(tmp_path):
    first, second, third = tmp_path / "run", tmp_path / "renamed", tmp_path / "far/away"
    third.parent.mkdir()

    def rename_and_take_its_place():
        first.rename(second)
        first.mkdir()

    with pytest.warns(UserWarning, match="is saved, in") as warnings:
        result = meddle(
            first,
            rename_and_take_its_place,
            lambda: second.rename(third),
            lambda: shutil.rmtree(third),
        )
    assert [str(w.message).split()[-1] for w in warnings if w.category is UserWarning] == [
        f"{p}." for p in (second, third, third)
    ]
    assert result.model_path == third / "model.keras"
    assert not list(first.iterdir())
    assert_continuous(third)
    games = monitor(third)
    resumed = breakout.resume(third, steps=result.progress.steps + 200, verbose=False)
    assert resumed.progress.steps >= result.progress.steps + 200
    assert monitor(third)[: len(games)] == games != monitor(third)


def test_logs_that_are_replaced_by_older_copies_keep_every_row(tmp_path):
    path, old = tmp_path / "monitor.csv", []

    def replace():
        for log in (path, *tmp_path.glob("events.*")):
            (tmp_path / "copy").write_bytes(log.read_bytes()[:-5])
            (tmp_path / "copy").replace(log)

    accidents = [
        lambda: old.append(path.read_bytes()),
        path.unlink,
        lambda: path.write_bytes(old[0]),
    ]
    meddle(tmp_path, *accidents, replace)
    assert_continuous(tmp_path)


@pytest.mark.parametrize("name", ["{} (copy).npz", "{} 2.npz", "step-old.npz"])
def test_copies_of_old_checkpoints_neither_win_nor_get_deleted(run_copy, name):
    oldest, _, newest = checkpoints(run_copy)
    copy = shutil.copy(oldest, oldest.with_name(name.format("step-9999999999999")))
    assert read_newest(oldest.parent, pytest.fail).state.steps == summary(run_copy)["steps"]
    if "old" in name:
        breakout.resume(run_copy, steps=2200, verbose=False)
        assert copy.exists()
        assert newest.exists()
        assert len(checkpoints(run_copy)) == 4


def test_an_old_checkpoint_under_a_newer_name_is_passed_over(run_copy):
    oldest, warnings = checkpoints(run_copy)[0], []
    shutil.copy(oldest, oldest.with_name("step-0000000099999.npz"))
    assert read_newest(oldest.parent, warnings.append).state.steps == summary(run_copy)["steps"]
    assert len(warnings) == 1


def test_a_tensorboard_that_stayed_open_forgets_what_a_resume_drops(tmp_path):
    def until(steps):
        return lambda progress: progress.steps < steps

    train_toy(tmp_path, callback=until(1))
    kept = checkpoints(tmp_path)
    assert has_saved_steps(tmp_path)
    breakout.resume(tmp_path, callback=until(summary(tmp_path)["steps"] + 1000), verbose=False)
    live = EventAccumulator(str(tmp_path), size_guidance={"tensors": 0}).Reload()
    dropped = live.Tensors("time/fps")[-1].step
    for path in set(checkpoints(tmp_path)) - set(kept):
        path.unlink()  # As if it had been killed before that save.
    breakout.resume(tmp_path, callback=lambda progress: False, verbose=False)
    steps = [point.step for point in live.Reload().Tensors("time/fps")]
    assert steps == [step for step, _ in scalars(tmp_path)["time/fps"]]
    assert len(steps) == len(set(steps)), dropped


@pytest.mark.skipif(not HAS_XLA, reason="XLA is not used here")
def test_xla_compiles_nothing_once_the_threads_run(tmp_path):
    script = """
import os, breakout
from breakout.training.supervisor import Supervisor
start = Supervisor.run
Supervisor.run = lambda *given: print(len(os.listdir('dump'))) or start(*given)
breakout.train(game='toy_match', t_max=8, envs_per_thread=3, steps=300, eval_every=100,
               max_game_steps=6, run_dir='run', verbose=False)
print(len(os.listdir('dump')))
"""
    env = os.environ | {"XLA_FLAGS": "--xla_dump_to=dump", "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    before, after = map(int, output.split())
    assert after == before > 0
