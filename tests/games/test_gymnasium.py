import functools
import json
import os
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import breakout
from breakout import InputError, Settings
from breakout.cli import main
from breakout.games.actions import OneChoice
from breakout.games.batch import Games, Limits
from breakout.games.gymnasium_games import Gymnasium
from breakout.games.kinds import with_user_game
from breakout.games.spec import GameSpec
from breakout.games.statistics import Statistics, measure
from breakout.playback import player
from breakout.runtime import keras
from breakout.settings.rules import Rules
from breakout.training.build_agent import build_model
from breakout.training.open_games import open_games
from tests.helpers import summary
from tests.playback.test_video import decode

QUICK = {"verbose": False, "threads": 2, "eval_every": 0}


class Awkward(gymnasium.Env):
    """Ten rounds of naming a side, in huge float64 numbers. Chance scores 5,000 of 10,000."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float64)
    action_space = spaces.Discrete(2, start=-7)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.rounds = 0
        return self.deal(), {}

    def deal(self):
        self.side = self.np_random.integers(2)
        return np.array([5e4 + 1e3 * self.side, 1e6 * self.np_random.normal(), 42])

    def step(self, action):
        assert action in (-7, -6)
        reward, self.rounds = 1000 * (action + 7 == self.side), self.rounds + 1
        return self.deal(), reward, False, self.rounds == 10, {}


def with_spaces(seen=Awkward.observation_space, actions=Awkward.action_space):
    class Sampled(gymnasium.Env):
        observation_space, action_space = seen, actions

        def reset(self, seed=None, options=None):
            return seen.sample(), {}

        def step(self, action):
            return seen.sample(), 0, False, False, {}

    return Sampled


def open_game(game, count=1):
    return Games(
        with_user_game(GameSpec("Mine-v0", Gymnasium), game), np.arange(count), Limits(999, 0)
    )


@pytest.mark.slow
def test_the_defaults_learn_an_awkward_environment_from_a_function(tmp_path):
    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 9300

    result = breakout.train(
        game=Awkward, run_dir=tmp_path, steps=400_000, callback=not_good, **QUICK
    )
    assert result.progress.mean_score_100 > 9000
    with pytest.raises(InputError, match="<Awkward> made this game"):
        breakout.evaluate(tmp_path)
    agent = breakout.load_agent(tmp_path)
    scored = breakout.evaluate(agent, game=Awkward, greedy=True)
    assert (scored.mean, scored.truncated) == (10_000, 30)
    assert [agent.act([5e4 + 1e3 * side, 0, 42], greedy=True) for side in (0, 1)] == [-7, -6]
    assert 1e-4 < agent.spec.reward_scale < 1e-3
    with pytest.raises(InputError, match="actions and observations"):
        breakout.resume(tmp_path, game=with_spaces(actions=spaces.Discrete(3)), verbose=False)


@pytest.mark.slow
def test_the_panel_shows_values_in_the_environments_own_rewards(tmp_path, monkeypatch):
    breakout.train(game="CartPole-v1", steps=1, reward_scale=0.25, run_dir=tmp_path, **QUICK)
    agent = breakout.load_agent(tmp_path)
    monkeypatch.setattr(player, "draw", lambda moment, *_: moment)
    (moment,) = player.pictures(agent, Rules(1, max_steps=1))
    value = agent.decide(agent.make_env().reset(seed=0)[0][None]).values[0]
    assert moment.values == [pytest.approx(4 * value)]
    assert value


def test_truncation_is_not_termination():
    games, twin = open_game("MountainCar-v0"), gymnasium.make("MountainCar-v0")
    twin.reset(seed=0)
    for _ in range(200):
        step, last = games.step(np.array([2])), twin.step(2)[0]
    assert (step.truncated[0], step.terminated[0]) == (True, False)
    np.testing.assert_array_equal(step.next_states["observations"][0], last)
    np.testing.assert_array_equal(games.observations[0], twin.reset()[0])

    games = open_game("CartPole-v1")
    while not (step := games.step(np.array([1]))).results:
        pass
    assert (step.truncated[0], step.terminated[0]) == (False, True)
    assert np.abs(games.observations).max() <= 0.05, "the next game has begun"


@pytest.mark.slow
def test_a_module_is_imported_only_when_the_command_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_envs.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"
    )
    game = ["--game", "my_envs:Mine-v0"]
    assert main([*game, "--steps=1000", "--eval-every=500", "--run-dir=run"]) == 0
    assert f"play run{os.sep}model.keras --game my_envs:Mine-v0" in capsys.readouterr().out
    del sys.modules["my_envs"], gymnasium.registry["Mine-v0"]

    commands = ["eval run --json", "play run --video=a.mp4", "resume run --steps=2000"]
    for command in [*commands, "train --config run/config.toml", "train --init-from run"]:
        assert main(command.split()) == 2
        assert capsys.readouterr().err.endswith(f" {command} --game my_envs:Mine-v0\n")
    assert main(["plot", "run"]) == main(["compare", "run"]) == 0
    assert "my_envs" not in sys.modules
    assert main(["resume", "run", "--game=Acrobot-v1"]) == 2

    capsys.readouterr()
    assert main([*commands[0].split(), *game]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] > 8
    assert [main([*command.split(), *game]) for command in commands[1:]] == [0, 0]
    assert summary(tmp_path / "run")["steps"] >= 2000
    frames, times = decode(tmp_path / "a.mp4")
    assert frames[0][210, 20].min() > 240, "CartPole's white sky"
    assert times[1] - times[0] == pytest.approx(1 / 50)
    del sys.modules["my_envs"], gymnasium.registry["Mine-v0"]


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("CartPol-v1", "Did you mean CartPole-v1"),
        ("no_such_module:Mine-v0", "No module named 'no_such_module'"),
        (with_spaces(actions=spaces.Text(4)), "Text actions"),
        (with_spaces(spaces.Dict(mission=spaces.Text(5))), "Text space"),
        (with_spaces(spaces.Sequence(spaces.Discrete(2))), "Sequence space"),
        (with_spaces(spaces.Dict(view=spaces.Box(0, 1, (9, 9, 3)))), "picture of"),
        (lambda: gymnasium.make_vec("CartPole-v1"), "must make one gymnasium.Env"),
        (functools.cache(lambda: Awkward()), "new environment at each call"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_name(game, message):
    with pytest.raises(InputError, match=message):
        open_game(game, 2)


@pytest.mark.parametrize(
    ("space", "prepared"),
    [
        (spaces.Discrete(5, start=2), (5,)),
        (spaces.Dict(a=spaces.Box(0, 1, (2,)), b=spaces.MultiBinary(3)), (5,)),
        (spaces.Box(0, 1, ()), (1,)),
        (spaces.Box(0, 1, (4, 4)), (16,)),
        (spaces.Box(0, 255, (96, 96, 3), np.uint8), (96, 96, 12)),
        (spaces.Box(0, 1, (3, 64, 48), np.float64), (64, 48, 12)),
        (spaces.Box(0, 255, (210, 160), np.uint8), (105, 80, 4)),
        (spaces.Box(0, 1, (10, 10, 4), bool), (40, 40, 4)),
        (spaces.Box(0, 255, (2, 40, 40, 3), np.uint8), (40, 40, 6)),
    ],
)
def test_vectors_get_the_dense_network_and_pictures_the_convolutional(space, prepared):
    frames = open_game(with_spaces(space), 2).observations
    statistics = Statistics(np.zeros(frames.shape[1:]), np.ones(frames.shape[1:]))
    given = keras.Input(frames.shape[1:], dtype=frames.dtype.name)
    model = build_model(Settings(game="Mine-v0"), given, OneChoice(("0", "1")), statistics)
    assert model.get_layer("prepared").output.shape[1:] == prepared
    assert ("conv1" in [layer.name for layer in model.layers]) == (len(prepared) == 3)
    assert model(frames)[0].shape == (2, 2)


@pytest.mark.slow
def test_a_picture_environment_trains_and_plays(tmp_path):
    game = with_spaces(spaces.Box(0, 255, (10, 12, 3), np.uint8))
    breakout.train(game=game, run_dir=tmp_path, steps=1, envs_per_thread=4, t_max=4, **QUICK)
    video = breakout.record(tmp_path, tmp_path / "a.mp4", game=game, max_steps=3, saliency=True)
    assert len(decode(video)[0]) == 3


def test_games_of_one_length_are_put_out_of_step_and_only_whole_ones_are_scored():
    settings = breakout.Settings(game="Pendulum-v1", envs_per_thread=4)
    games = open_games(settings, settings.game_spec, 0, 0)
    games.stagger()
    steps = [games.step(np.zeros((4, 1))) for _ in range(400)]
    cut_at = [[t for t, step in enumerate(steps, 1) if step.truncated[slot]] for slot in range(4)]
    assert cut_at == [[50, 250], [100, 300], [150, 350], [200, 400]]
    assert [result.steps for step in steps for result in step.results] == [200] * 5


def test_a_longer_horizon_does_not_shrink_the_rewards():
    def scale(discount):
        settings = breakout.Settings(game="MountainCar-v0")
        games = open_games(settings, settings.game_spec, 0, 0)
        return measure(games, np.random.default_rng(0), discount).reward_scale

    assert scale(0.9) > scale(0.99) == scale(0.999)
