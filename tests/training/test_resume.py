import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import breakout
from breakout import InputError
from breakout.storage.checkpoint import read_checkpoint, read_newest
from breakout.training.open_games import open_games
from tests.helpers import monitor, scalars, summary, train_toy


def checkpoints(folder):
    return sorted((folder / "checkpoints").glob("*.npz"))


def assert_continuous(folder):
    rows, final = monitor(folder), summary(folder)
    assert len(rows) == final["episodes"]
    for column in ("step", "t"):
        assert [row[column] for row in rows] == sorted(row[column] for row in rows)
    assert final["mean_score_100"] == pytest.approx(rows[-1]["mean"])
    steps = [step for step, _ in scalars(folder)["time/fps"]]
    assert steps == sorted(set(steps))
    assert steps[-1] == final["steps"]


def assert_mean_is_of_the_last_100_rows(folder):
    """Resume with one thread: with more, the first games count in another order than the log's."""
    scores = [row["r"] for row in monitor(folder)[-100:]]
    assert summary(folder)["mean_score_100"] == pytest.approx(np.mean(scores))


def test_a_moved_run_is_extended_with_its_state_and_curves(run_copy, capsys):
    before, rows = read_checkpoint(checkpoints(run_copy)[-1]), monitor(run_copy)
    assert len(checkpoints(run_copy)) == 3
    seen = []
    breakout.resume(run_copy, steps="2.4k", threads=1, callback=seen.append)
    after = read_checkpoint(checkpoints(run_copy)[-1])

    assert "learning rate moves from 0 to" in capsys.readouterr().out
    assert seen[0].learning_rate < 0.2 * 7e-4, "the schedule must not start again"
    assert 2400 <= after.state.steps <= 2400 + 2 * 32
    assert after.state.seconds > before.state.seconds
    assert after.optimizer_state["0/count"] == after.state.steps // 32 * 4
    assert monitor(run_copy)[: len(rows)] == rows
    assert_continuous(run_copy)
    assert_mean_is_of_the_last_100_rows(run_copy)


@pytest.mark.slow
def test_resuming_a_finished_run_changes_no_weight_or_average(run_copy, capsys):
    before = read_checkpoint(checkpoints(run_copy)[-1])
    (run_copy / "model.keras").unlink()
    breakout.resume(run_copy)
    after = read_checkpoint(checkpoints(run_copy)[-1])
    assert "finished" in capsys.readouterr().out
    assert after.state.launches == before.state.launches + 1
    assert after.state.best_score == before.state.best_score
    np.testing.assert_equal(after.weights, before.weights)
    np.testing.assert_equal(after.optimizer_state, before.optimizer_state)
    np.testing.assert_equal(breakout.load_agent(run_copy).get_weights(), before.weights)


@pytest.mark.slow
def test_a_damaged_checkpoint_falls_back_and_the_curves_rewind(run_copy):
    *_, older, newest = checkpoints(run_copy)
    newest.write_bytes(newest.read_bytes()[:5000])
    for torn in (run_copy / "monitor.csv", *run_copy.glob("events.*")):
        with torn.open("ab") as file:
            file.write(b"3,1")
    with pytest.warns(UserWarning, match=f"damaged. Falling back to {older.name}"):
        breakout.resume(run_copy, threads=1, verbose=False)
    assert summary(run_copy)["steps"] >= 2000
    assert_continuous(run_copy)
    assert_mean_is_of_the_last_100_rows(run_copy)


@pytest.mark.slow
def test_a_time_budget_ends_the_run_and_the_schedule(tmp_path):
    progress = train_toy(tmp_path, minutes=0.02).progress
    assert progress.seconds >= 1.2
    assert (progress.fraction_done, progress.learning_rate) == (1, 0)


def test_each_launch_and_worker_plays_new_games():
    settings = breakout.Settings(game="toy_match", envs_per_thread=64)
    starts = [
        open_games(settings, settings.game_spec, *key).observations.tobytes()
        for key in ((0, 0), (1, 0), (0, 1), (0, 0))
    ]
    assert len(set(starts)) == 3


def test_what_cannot_be_resumed_is_left_untouched(run_copy):
    config = run_copy / "config.toml"
    original = config.read_text()
    config.write_text(original.replace('"adam"', '"rmsprop"').replace("lookahead = true", ""))
    with pytest.raises(InputError, match="uses adam"):
        breakout.resume(run_copy)
    config.write_text(original)
    for path in checkpoints(run_copy):
        path.write_bytes(b"")
    with pytest.raises(InputError, match=r"Every checkpoint.*--init-from"):
        breakout.resume(run_copy, steps=9000)
    shutil.rmtree(run_copy / "checkpoints")
    (run_copy / "model.keras").unlink()
    with pytest.raises(InputError, match="lost its checkpoints"):
        breakout.resume(run_copy)
    with pytest.raises(InputError, match=r"already holds a run.*resume"):
        train_toy(run_copy)
    assert config.read_text() == original
    assert len(monitor(run_copy)) == summary(run_copy)["episodes"]


def test_someone_elses_folder_is_not_a_run(tmp_path):
    (tmp_path / "config.toml").write_text("seed = 3  # mine")
    with pytest.raises(InputError, match="not a run folder"):
        breakout.resume(tmp_path)
    with pytest.raises(InputError, match="would be replaced"):
        train_toy(tmp_path)
    assert (tmp_path / "config.toml").read_text() == "seed = 3  # mine"


def test_a_newer_checkpoint_is_not_mistaken_for_damage(run_copy):
    header = np.frombuffer(json.dumps({"format_version": 99}).encode(), np.uint8)
    np.savez(checkpoints(run_copy)[-1], header=header)
    with pytest.raises(InputError, match="Upgrade"):
        read_newest(run_copy / "checkpoints", print)


@given(position=st.integers(-3000, 3000) | st.integers(0, 8_000_000), cut=st.booleans())
def test_a_damaged_checkpoint_is_refused_or_reads_the_same(finished_run, tmp_path, position, cut):
    source = checkpoints(finished_run)[-1]
    content = bytearray(source.read_bytes())
    content[position] ^= 0x55
    (tmp_path / "x.npz").write_bytes(content[:position] if cut else content)
    try:
        found = read_checkpoint(tmp_path / "x.npz")
    except InputError:
        return
    np.testing.assert_equal(tuple(found), tuple(read_checkpoint(source)))
