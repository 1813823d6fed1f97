"""The real trainer, with several threads, on the toy games."""

import numpy as np
import pytest

import breakout
from breakout.a3c.rollout import make_batches
from breakout.runtime import keras
from breakout.storage.checkpoint import read_checkpoint
from breakout.training.build_learner import OPTIMIZERS
from tests.helpers import train_toy

MATCH = {"threads": 3, "steps": 4000, "discount": 0.5, "schedule": "constant"}
RECALL = {"game": "toy_recall", "steps": 6000, "envs_per_thread": 8, "minibatches": 2, "t_max": 10}
RECALL |= {"schedule": "constant"}


def score(folder, goal, **settings):
    """The mean of the last 100 games, on reaching the goal or spending the budget."""

    def below_goal(progress):
        return progress.episodes < 100 or progress.mean_score_100 < goal + 0.02 * goal

    return train_toy(folder, callback=below_goal, **settings).progress.mean_score_100


def test_fast_learns(tmp_path):
    assert score(tmp_path, 9, **MATCH) > 9


@pytest.mark.slow
def test_it_does_not_with_the_advantages_sign_flipped(tmp_path, monkeypatch):
    def flipped(*arguments, **options):
        (batch,) = make_batches(*arguments, **options)
        return [batch._replace(advantages=-batch.advantages)]

    monkeypatch.setattr("breakout.training.build_learner.make_batches", flipped)
    assert score(tmp_path, 9, **MATCH | {"steps": 2000}) < 4


@pytest.mark.slow
def test_paper_learns(tmp_path):
    as_published = {"threads": 16, "envs_per_thread": 1, "t_max": 5}
    assert score(tmp_path, 7.5, preset="paper", steps=80_000, **as_published) > 7.5


@pytest.mark.slow
def test_lstm_remembers_in_training_and_in_evaluation(tmp_path):
    assert score(tmp_path, 0.9, preset="lstm", **RECALL | {"steps": 20_000}) > 0.9
    assert breakout.evaluate(tmp_path, episodes=60, greedy=True).mean > 0.95
    assert breakout.record(tmp_path, tmp_path / "game.gif").stat().st_size > 0


@pytest.mark.slow
def test_the_feed_forward_network_cannot_remember(tmp_path):
    assert score(tmp_path, 0.9, **RECALL) < 0.72


@pytest.mark.slow
def test_one_thread_with_a_seed_repeats_bit_for_bit(tmp_path):
    from breakout.storage.checkpoint import read_newest

    def weights(name, seed):
        settings = {"game": "breakout", "threads": 1, "envs_per_thread": 2, "steps": 300}
        train_toy(tmp_path / name, seed=seed, **settings)
        arrays = read_newest(tmp_path / name / "checkpoints", print).weights
        return np.concatenate([array.ravel() for array in arrays.values()]).tobytes()

    assert weights("a", 7) == weights("b", 7) != weights("c", 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice",
    [
        {"optimizer": "rmsprop"},
        {"optimizer": "textbook_rmsprop"},
        {"loss": "paper"},
        {"loss": "textbook"},
        {"reduction": "sum"},
        {"schedule": "sqrt"},
        {"schedule": "constant"},
        {"initializer": "glorot"},
    ],
    ids=str,
)
def test_each_choice_changes_the_updates_and_learns_cartpole_alone(choice, tmp_path):
    # These also bring other defaults. Those are given to both runs, so the choice alone differs.
    same = {
        "max_gradient_norm": 0,
        "epochs": 1,
        "standardise_advantages": False,
        "reduction": "mean",
    }
    same |= {"game": "CartPole-v1", "steps": 2000, "eval_every": 0, "verbose": False}
    usual, changed = (
        breakout.load_agent(breakout.train(run_dir=tmp_path / name, **same | more).run_dir)
        for name, more in (("usual", {}), ("changed", choice))
    )
    assert (
        np.abs(usual.get_weights()["policy_kernel"] - changed.get_weights()["policy_kernel"]).max()
        > 1e-7
    )

    def below_goal(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 80

    settings = {"game": "CartPole-v1", "steps": 100_000, "eval_every": 0} | choice
    result = breakout.train(
        run_dir=tmp_path / "long", verbose=False, callback=below_goal, **settings
    )
    assert result.progress.mean_score_100 > 75, "random play scores 22"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Ftrl", "Nadam"])
def test_any_keras_optimizer_survives_the_warm_up_and_a_resume(name, tmp_path, monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "adam", getattr(keras.optimizers, name))
    train_toy(tmp_path, steps=200, normalise=False)
    start = read_checkpoint(min((tmp_path / "checkpoints").iterdir()))
    assert np.abs(start.weights["hidden_kernel"]).max() > 0.01
    assert breakout.resume(tmp_path, steps=400, verbose=False).progress.steps >= 400
