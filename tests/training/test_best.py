"""`best.keras` is never replaced by a worse agent."""

import dataclasses
import json
import shutil
import threading
import time
import zipfile

import gymnasium
import numpy as np
import pytest

import breakout
from breakout.playback.evaluation import evaluate_under
from breakout.runtime import tf
from breakout.storage.csv_files import read_log
from breakout.storage.keras_file import read_description
from tests.helpers import scalars, train_toy

pytestmark = pytest.mark.slow
GOOD = {"discount": 0.5, "schedule": "constant", "steps": 100_000}


def unlearn(outputs, batch):
    """Makes the first action certain, which scores 5 of 10."""
    return -tf.reduce_mean(outputs.policy.log_probability(0 * batch.actions)), {}


def score(path):
    return breakout.evaluate(path, episodes=20).mean


@pytest.fixture(scope="module")
def good_run(tmp_path_factory):
    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 9.5

    return train_toy(tmp_path_factory.mktemp("good") / "run", callback=not_good, **GOOD).run_dir


def test_a_start_that_training_ruins_stays_the_best_and_its_path_stays_private(good_run, tmp_path):
    ruin = {"loss": unlearn, "learning_rate": 0.01, "steps": 1000, "eval_every": None}
    result = train_toy(tmp_path / "run", init_from=good_run, **ruin)
    assert score(result.model_path) < 7 < 9 < score(result.best_path)
    for path in [result.run_dir / "config.toml", *result.run_dir.glob("events.*")]:
        assert good_run.parent.name.encode() not in path.read_bytes()
    moved = shutil.move(result.run_dir, tmp_path / "moved")
    again = breakout.train(
        config=f"{moved}/config.toml", run_dir=tmp_path / "again", loss=unlearn, steps=1
    )
    assert score(again.best_path) > 9


def test_seeds_keep_no_path_to_their_start(good_run, tmp_path):
    train_toy(tmp_path, init_from=good_run, seeds=[0], steps=1)
    assert (
        json.loads((tmp_path / "seeds.json").read_text())["settings"]["init_from"]
        == "start/model.keras"
    )
    assert breakout.Settings(init_from="x").learning_rate < 0.2 * breakout.Settings().learning_rate


@pytest.mark.parametrize("has_score", [True, False])
def test_the_first_evaluation_must_beat_the_best_so_far(good_run, tmp_path, has_score):
    run = shutil.copytree(good_run, tmp_path / "run")
    if not has_score:
        (agent := breakout.load_agent(run / "best.keras")).as_loaded = {}, None, None
        agent.save(run / "best.keras")
    text = (run / "config.toml").read_text().replace("eval_every = 0", "eval_every = 1000000")
    text = text.replace('"clipped"', '"<unlearn>"').replace("= 0.0007", "= 0.01")
    (run / "config.toml").write_text(text)
    steps = read_description(run / "model.keras").steps + 1000
    breakout.resume(run, steps=steps, loss=unlearn, verbose=False)
    assert read_log(run / "evaluations.csv")[1][-1]["mean"] < 7
    assert score(run / "best.keras") > 9


def test_saving_an_agent_again_keeps_its_score_unless_its_weights_changed(good_run, tmp_path):
    agent, noted = (
        breakout.load_agent(good_run / "best.keras"),
        read_description(good_run / "best.keras"),
    )
    agent.save(tmp_path / "same.keras")
    assert read_description(tmp_path / "same.keras") == noted
    assert noted.score > 9
    agent.set_weights({"value_bias": np.float32([3])})
    agent.save(tmp_path / "other.keras")
    with zipfile.ZipFile(tmp_path / "other.keras") as archive:
        assert json.loads(archive.read("breakout_a3c.json"))["score"] is None


def test_a_short_run_evaluates_on_its_own_games_and_limit_and_has_a_full_curve(tmp_path):
    seeds = []

    class Noting(gymnasium.Wrapper):
        def reset(self, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    def game():
        return Noting(gymnasium.make("MountainCar-v0"))

    small = {"steps": 40_000, "envs_per_thread": 8, "t_max": 20, "max_game_steps": 7}
    breakout.train(game=game, run_dir=tmp_path, verbose=False, **small)
    rows = read_log(tmp_path / "evaluations.csv")[1]
    assert len(rows) > 1
    assert {row["mean"] for row in rows} == {-7}
    assert len(scalars(tmp_path)["rollout/ep_rew_mean"]) >= 100
    in_training, seeds[:] = set(seeds), []
    breakout.evaluate(tmp_path, game=game, max_steps=2)
    assert set(seeds) & in_training == {0, 1}, "only the trial at the start is shared"


def test_a_run_that_is_stopped_in_its_first_evaluation_has_a_best(tmp_path):
    evaluating = threading.Event()

    class Slow(gymnasium.Wrapper):
        def step(self, action):
            if threading.current_thread().name == "The evaluation":
                evaluating.set()
                time.sleep(0.2)
            return super().step(action)

    def game():
        return Slow(gymnasium.make("MountainCar-v0"))

    settings = {"eval_every": 1000, "callback": lambda _: not evaluating.is_set()}
    assert breakout.train(game=game, run_dir=tmp_path, **settings).best_path.exists()


def test_the_last_evaluation_scores_the_best_again_on_its_own_games(tmp_path, monkeypatch):
    """A lucky score on a few games must not keep an agent the best."""

    def lucky_on_few_games(agent, rules, *more):
        result = evaluate_under(agent, rules, *more)
        return dataclasses.replace(result, mean=result.mean + 1000 * (rules.episodes == 10))

    monkeypatch.setattr("breakout.training.evaluator.evaluate_under", lucky_on_few_games)
    breakout.train(game="CartPole-v1", steps=2000, eval_every=1000, run_dir=tmp_path, verbose=False)
    lucky, last = read_log(tmp_path / "evaluations.csv")[1]
    best = read_description(tmp_path / "best.keras").score
    assert last["mean"] - 1e-6 <= best <= 500 < lucky["mean"]
