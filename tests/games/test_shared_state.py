"""Environments whose copies are not independent: of each other, or of the global generators."""

import itertools
import random
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import breakout
from breakout import InputError, Settings
from breakout.games.gymnasium_games import Gymnasium
from breakout.games.kinds import check_playable, with_user_game
from breakout.games.spec import GameSpec
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import read_log
from tests.helpers import monitor


class Cue(gymnasium.Env):
    """Twenty rounds of repeating a cue. Chance scores 10."""

    observation_space = action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 20
        return self.deal(), {}

    def deal(self):
        self.cue = int(self.np_random.integers(2))
        return self.cue

    def step(self, action):
        reward, self.left = float(action == self.cue), self.left - 1
        return self.deal(), reward, self.left == 0, False, {}


class SharedCue(Cue):
    def deal(self):
        SharedCue.cue = int(self.np_random.integers(2))
        return self.cue


class OneLicence(Cue):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    holder = None

    def __init__(self, render_mode=None):
        if OneLicence.holder:
            raise RuntimeError("the simulator is busy")
        OneLicence.holder, self.render_mode = self, render_mode

    def deal(self):
        assert OneLicence.holder is self, "it is closed"
        return super().deal()

    def render(self):
        return np.zeros((40, 40, 3), np.uint8)

    def close(self):
        OneLicence.holder = None


class GlobalCue(Cue):
    def deal(self):
        self.cue = (random.randrange(2) + np.random.randint(2)) % 2
        return self.cue


class UnseededCue(Cue):
    def deal(self):
        self.cue = int(np.random.default_rng().integers(2))
        return self.cue


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (SharedCue, "disturbs"),
        (OneLicence, "is busy"),
        (Cue, ""),
        (GlobalCue, ""),
        (UnseededCue, ""),
    ],
)
def test_a_trial_tells_which_games_need_one_copy(game, reason):
    found = check_playable(with_user_game(GameSpec("Mine-v0", Gymnasium), game))
    assert reason in found if reason else found is None


@pytest.mark.slow
@pytest.mark.parametrize("game", [SharedCue, OneLicence])
def test_such_a_game_trains_is_evaluated_and_plays_on_one_copy(game, tmp_path, capsys):
    small = {"envs_per_thread": 2, "t_max": 30, "eval_episodes": 5, "eval_video": True}
    result = breakout.train(game=game, run_dir=tmp_path, steps=3000, eval_every=1000, **small)
    assert "as with --one-copy, in rollouts of 60" in capsys.readouterr().out
    assert result.progress.mean_score_100 > 17
    assert {row["l"] for row in monitor(tmp_path)} == {20}, "no game goes on after an evaluation"
    assert read_config(tmp_path / "config.toml")["one_copy"]
    agent = breakout.load_agent(tmp_path, game=game)
    assert agent.spec.game.one_copy
    assert breakout.evaluate(agent).mean > 17
    assert breakout.record(agent, tmp_path / "a.mp4", episodes=2).exists()
    assert breakout.resume(tmp_path, game=game, steps=3100, verbose=False).progress.steps >= 3100


@pytest.mark.slow
def test_an_agent_that_was_trained_on_many_copies_is_scored_on_one(tmp_path):
    breakout.train(game=Cue, run_dir=tmp_path, steps=6000, eval_every=0, verbose=False)
    scores = [
        breakout.evaluate(tmp_path, game=x, greedy=True).mean for x in (SharedCue, OneLicence)
    ]
    assert scores == [20, 20]


def test_one_copy_keeps_the_steps_of_a_rollout():
    settings = Settings(game="CartPole-v1", one_copy=True)
    assert (settings.threads, settings.envs_per_thread, settings.t_max) == (1, 1, 16 * 60)
    with pytest.raises(InputError, match="must be 1"):
        Settings(game="CartPole-v1", one_copy=True, envs_per_thread=2)
    with pytest.raises(InputError, match="Only a Gymnasium"):
        Settings(one_copy=True)


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_its_evaluations_despite_the_global_generators(tmp_path):
    def outcome(name):
        folder, settings = tmp_path / name, {"steps": 4000, "eval_every": 1000, "eval_episodes": 9}
        settings["checkpoint_seconds"] = {"a": 60, "b": 0.001}[name]  # Saving must draw nothing.
        breakout.train(game=GlobalCue, run_dir=folder, verbose=False, **settings)
        games = [row["r"] for row in monitor(folder)]
        return (
            games,
            read_log(folder / "evaluations.csv")[1],
            breakout.evaluate(folder, game=GlobalCue).scores,
        )

    assert outcome("a") == outcome("b")


def test_the_callers_generators_are_left_alone():
    games = Gymnasium(
        with_user_game(GameSpec("Mine-v0", Gymnasium), GlobalCue), np.arange(2), False
    )
    draws = []
    for steps in (0, 3):
        random.seed(1), np.random.seed(1)
        for _ in range(steps):
            games.advance(np.zeros(2, int))
        draws.append((random.random(), np.random.random()))
    assert draws[0] == draws[1]


@pytest.mark.slow
def test_training_waits_while_an_evaluation_plays(tmp_path):
    threads = []

    class Noting(Cue):
        def step(self, action):
            threads.append(threading.current_thread().name)
            return super().step(action)

    breakout.train(game=Noting, run_dir=tmp_path, steps=3840, eval_every=1920, verbose=False)
    turns = [name for name, _ in itertools.groupby(threads)]
    assert turns[-4:] == ["worker 0", "The evaluation"] * 2
    assert turns.count("worker 0") == 2
