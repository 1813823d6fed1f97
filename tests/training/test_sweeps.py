"""A sweep finishes, and each of its runs is labelled by what really ran."""

import functools
import os
import shutil
import signal

import psutil
import pytest

import breakout
from breakout import InputError, RunError
from breakout.runtime import tf
from breakout.settings.settings import parse_sweep
from breakout.training.user_code import UserCode
from tests.helpers import has_saved_steps, monitor, scalars, start, summary, wait_until

TINY = {"game": "CartPole-v1", "steps": 400, "envs_per_thread": 2, "t_max": 40, "epochs": 1}
TINY |= {"eval_every": 0, "verbose": False}
LOSS = """
import tensorflow as tf

def loss(outputs, batch):
    return 1 * tf.reduce_mean(tf.square(batch.returns - outputs.values)), {}
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_value_that_diverges_stops_no_other_and_is_mended_by_an_edit(jobs, tmp_path):
    with pytest.raises(RunError, match=r"1 of 2 runs failed.*1e\+30.*NaN"):
        breakout.train(sweep="learning_rate=1e30,1e-3", run_dir=tmp_path, jobs=jobs, **TINY)
    assert summary(tmp_path / "learning_rate=0.001/seed-0")["steps"] >= 400
    failed, sound = breakout.compare(tmp_path).rows
    assert (bool(failed["failures"]), bool(sound["failures"])) == (True, False)

    assert len(breakout.evaluate(tmp_path, episodes=1)) == 1

    edit(tmp_path / "learning_rate=1e+30/seed-0/config.toml", "1e+30", "0.002")
    assert len(breakout.resume(tmp_path, verbose=False)) == 1
    rows = breakout.compare(tmp_path).rows
    assert [row["differs_in"] for row in rows] == [{"learning_rate": x} for x in (0.002, 0.001)]
    assert not any(row["failures"] for row in rows)


@pytest.mark.slow
def test_a_seed_whose_code_or_settings_were_edited_is_not_pooled(tmp_path):
    (source := tmp_path / "mine.py").write_text(LOSS)
    runs, loss = tmp_path / "runs", f"{source}:loss"
    breakout.train(seeds=[0, 1, 2, 3], run_dir=runs, loss=loss, **TINY)
    edit(runs / "seed-2/config.toml", "discount = 0.997", "discount = 0.5")
    assert [row["seeds"] for row in breakout.compare(runs).rows] == [4], "that has not run"
    for seed in (1, 2, 3):
        if seed == 3:
            edit(source, "1 *", "2 *")
        breakout.resume(runs / f"seed-{seed}", steps=800, loss=loss, verbose=False)
    breakout.resume(runs / "seed-0", steps=800, loss=loss, verbose=False)
    rows = breakout.compare(runs).rows
    assert sorted(row["seeds"] for row in rows) == [1, 1, 2], "0 and 3 had the same edit"
    assert [row["differs_in"]["discount"] for row in rows].count("0.997 then 0.5") == 1


def test_a_functions_hash_follows_every_value_that_it_refers_to(tmp_path, monkeypatch):
    def hash_of(function):
        return UserCode(loss=function).hashes()["loss"]

    def with_keyword(w):
        return lambda outputs, batch, *, w=w: w

    assert hash_of(with_keyword(1)) == hash_of(with_keyword(1)) != hash_of(with_keyword(2))
    (tmp_path / "slippery.py").write_text("SLIP = 1\ndef make(): return SLIP")
    monkeypatch.syspath_prepend(tmp_path)
    import slippery

    before, slippery.SLIP = hash_of(slippery.make), 2
    assert hash_of(slippery.make) != before


@pytest.mark.slow
def test_a_keyword_that_partial_has_bound_is_left_alone(tmp_path):
    def mine(outputs, batch, entropy_weight):
        return tf.reduce_mean(outputs.values), {"weight": entropy_weight}

    loss = functools.partial(mine, entropy_weight=0.5)
    breakout.train(loss=loss, run_dir=tmp_path / "a", **TINY)
    assert scalars(tmp_path / "a")["train/weight"][-1][1] == 0.5
    with pytest.raises(InputError, match="entropy_weight would have no effect"):
        breakout.train(loss=loss, entropy_weight=0.1, run_dir=tmp_path / "b", **TINY)


@pytest.mark.slow
def test_models_of_one_name_in_two_folders_can_be_swept(finished_run, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        shutil.copy(finished_run / "model.keras", tmp_path / name)
    sweep = f"init_from={tmp_path}/a/model.keras,{tmp_path}/b/model.keras"
    small = {"steps": 1, "threads": 1, "envs_per_thread": 2, "t_max": 4, "eval_every": 0}
    results = breakout.train(sweep=sweep, run_dir=tmp_path / "runs", verbose=False, **small)
    assert [x.run_dir.parent.name for x in results] == [f"init_from={x}_model.keras" for x in "ab"]


@pytest.mark.parametrize("text", ['{"a": 1, "b": "x,y"},{"a": 2}', '{a:1,b:"x,y"},a:2'])
def test_a_value_may_hold_commas(text):
    _, values = parse_sweep(f"env_kwargs={text}")
    parsed = [breakout.Settings(env_kwargs=value).env_kwargs for value in values]
    assert parsed == [{"a": 1, "b": "x,y"}, {"a": 2}]


@pytest.mark.slow
@pytest.mark.parametrize("killed", [True, False])
def test_children_save_and_stop_with_their_parent(killed, tmp_path):
    if not killed and os.name == "nt":
        pytest.skip("Windows cannot send a process SIGTERM")
    flags = "--game=CartPole-v1", "--steps=1000M", "--eval-every=0", "--seeds=0,1", "--jobs=2"
    parent, runs = start(*flags, "--run-dir", tmp_path), [tmp_path / f"seed-{x}" for x in (0, 1)]
    wait_until(lambda: all((x / "monitor.csv").exists() and monitor(x) for x in runs))
    children = psutil.Process(parent.pid).children()
    try:
        parent.kill() if killed else parent.send_signal(signal.SIGTERM)
        parent.communicate(timeout=300)  # The children hold its standard error until they end.
    finally:
        for child in (child for child in children if child.is_running()):
            child.kill()
    assert all(map(has_saved_steps, runs))
    assert not list(tmp_path.rglob("failure.txt"))


@pytest.mark.slow
def test_a_value_that_is_refused_as_it_starts_stops_no_other(tmp_path):
    (tmp_path / "bad.py").write_text("def loss(outputs, batch): return None")
    with pytest.raises(RunError, match=r"1 of 2 runs failed.*must return"):
        breakout.train(sweep=f"loss={tmp_path}/bad.py:loss,paper", run_dir=tmp_path / "x", **TINY)
    assert has_saved_steps(tmp_path / "x/loss=paper/seed-0")


@pytest.mark.slow
def test_a_seed_that_was_stopped_before_its_last_evaluation_is_not_finished(tmp_path):
    settings = TINY | {"eval_every": 10_000, "eval_episodes": 2}
    breakout.train(seeds=[0], run_dir=tmp_path, callback=lambda x: x.fraction_done < 1, **settings)
    assert breakout.compare(tmp_path).rows[0]["scored_by"] == "training"
    assert len(breakout.resume(tmp_path, verbose=False)) == 1
    assert breakout.compare(tmp_path).rows[0]["scored_by"] == "evaluation"
    assert breakout.resume(tmp_path, verbose=False) == []
