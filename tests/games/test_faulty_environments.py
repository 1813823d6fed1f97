"""Environments as people really write them."""

import sys
import threading
from unittest import mock

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import breakout
from breakout import InputError, RunError
from breakout.cli import main
from breakout.games.spec import shrink
from tests.games.test_gymnasium import open_game
from tests.playback.test_video import decode

QUICK = {"verbose": False, "threads": 1, "steps": 1, "eval_every": 0}


class Corridor(gymnasium.Env):
    """It pays once, at its last step."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    length = 3500

    def reset(self, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == self.length
        return np.zeros(1, np.float32), float(over), over, False, {}


def changed(**methods):
    return type("Changed", (Corridor,), methods)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corridor")
    return breakout.load_agent(breakout.train(game=Corridor, run_dir=folder, **QUICK).run_dir)


@pytest.mark.slow
def test_only_breakout_has_an_idle_rule_by_default(agent):
    result = breakout.evaluate(agent, game=Corridor, episodes=1)
    assert (result.scores, result.truncated) == ([1], 0)
    limits = [breakout.Settings(game=game).idle_steps for game in ("breakout", "venture", "Taxi")]
    assert limits == [3000, 0, 0]


@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: gymnasium.wrappers.TimeLimit(env, 9)]
)
@pytest.mark.parametrize(
    "methods",
    [
        {"reset": lambda self: np.zeros(1)},
        {"reset": lambda self, seed=None, options=None: np.zeros(1)},
        {"step": lambda self, action: (np.zeros(1), 0, False, {})},
    ],
)
def test_the_old_gym_interface_is_named(methods, wrap, tmp_path):
    with pytest.raises(InputError, match="old Gym interface"):
        breakout.train(game=lambda: wrap(changed(**methods)()), run_dir=tmp_path, **QUICK)


def test_a_module_that_registers_no_such_id_is_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "forgetful.py").write_text("")
    with pytest.raises(InputError, match="forgetful was imported, but registers no Mine-v0"):
        breakout.train(game="forgetful:Mine-v0", run_dir=tmp_path / "run", **QUICK)


def test_a_missing_extra_gets_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r'pip install "gymnasium\[mujoco\]"$'):
        breakout.train(game="Hopper-v5", run_dir=tmp_path, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("after", [0, 5])
@pytest.mark.parametrize("hangs", [False, True])
def test_a_fault_in_start_up_or_evaluation_is_one_line(agent, after, hangs, tmp_path):
    released = threading.Event()

    def step(self, action):
        if self.steps == after:
            if hangs:
                released.wait()
            raise ValueError("not enough values to unpack,\nin two lines")
        return Corridor.step(self, action)

    message = r"stalled: no step for 3 s \(in wait" if hangs else r"in step: .*unpack, in two lines"
    game, patience = changed(step=step), {"stall_seconds": 3 if hangs else 120}
    with pytest.raises(RunError, match=message):
        breakout.train(game=game, run_dir=tmp_path, **patience, **QUICK)
    with pytest.raises(RunError, match=message):
        breakout.evaluate(agent, game=game, episodes=2, **patience)
    released.set()


class Drawn(Corridor):
    """It prepares to draw only as it is made, and draws in floats from 0 to 1."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        if render_mode:
            self.canvas = np.full((40, 40, 3), 0.8)

    def render(self):
        return self.canvas


@pytest.mark.parametrize(
    "game", [Drawn, "Drawn-v0", lambda **options: gymnasium.make("Drawn-v0", **options)]
)
def test_a_video_shows_what_the_environment_draws(agent, game, tmp_path, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Drawn-v0", Drawn)
    monkeypatch.setitem(gymnasium.registry, "Drawn-v0", spec)
    video = breakout.record(agent, tmp_path / "a.mp4", game=game, plain=True, max_steps=2)
    assert decode(video)[0][0].mean() == pytest.approx(204, abs=3)
    assert spec.kwargs == {}


@pytest.mark.slow
def test_env_kwargs_reach_the_game_and_stay_with_the_run(tmp_path):
    arguments = {"desc": ["SG"], "map_name": None, "max_episode_steps": 1}
    result = breakout.train(game="FrozenLake-v1", env_kwargs=arguments, run_dir=tmp_path, **QUICK)
    assert breakout.load_agent(tmp_path).spec.observation_shape == (2,)
    assert breakout.resume(tmp_path, steps=result.progress.steps + 1).progress.mean_length_100 == 1
    longer = breakout.evaluate(tmp_path, env_kwargs='{"max_episode_steps": 50}')
    assert max(breakout.evaluate(tmp_path).lengths) == 1 < max(longer.lengths)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace("SG", "GS"))
    with pytest.raises(InputError, match="Put those back"):
        breakout.resume(tmp_path, steps=9000)


@pytest.mark.slow
def test_single_pictures_are_stacked_also_in_a_loop_of_ones_own(tmp_path):
    def game():
        corridor, space = changed(length=9)(), spaces.Box(0, 255, (16, 16), np.uint8)
        return gymnasium.wrappers.TransformObservation(
            corridor, lambda _: np.full(space.shape, corridor.steps, np.uint8), space
        )

    breakout.train(game=game, run_dir=tmp_path, envs_per_thread=2, **QUICK)
    agent, env, seen = breakout.load_agent(tmp_path, game=game), game(), []
    outputs = agent.outputs
    agent.outputs = lambda states: (
        seen.append(states["observations"][0, :, 0, 0]) or outputs(states)
    )
    agent.act(env.reset()[0])
    agent.act(env.step(0)[0])
    agent.act(env.step(0)[0])
    ours = agent.make_env()
    ours.reset()
    ours.step(0)
    agent.act(ours.step(0)[0])
    assert np.array(seen).tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 2], [0, 0, 1, 2]]


def test_an_environment_that_takes_no_render_mode_is_drawn_too(agent, tmp_path, monkeypatch):
    plain = changed(metadata=Drawn.metadata, render=lambda self: np.full((40, 40, 3), 99, np.uint8))
    spec = gymnasium.envs.registration.EnvSpec("Plain-v0", plain)
    monkeypatch.setitem(gymnasium.registry, "Plain-v0", spec)
    video = breakout.record(agent, tmp_path / "a.mp4", game="Plain-v0", plain=True, max_steps=2)
    assert decode(video)[0][0].mean() == pytest.approx(99, abs=3)


def test_a_picture_that_is_redrawn_in_place_still_shows_motion():
    canvas = np.zeros((16, 16), np.uint8)

    def step(self, action):
        canvas[:] += 1
        return canvas, 0, False, False, {}

    space, reset = spaces.Box(0, 255, (16, 16), np.uint8), lambda *_, **__: (canvas, {})
    games = open_game(changed(observation_space=space, reset=reset, step=step))
    for _ in range(3):
        games.step(np.zeros(1, int))
    assert games.observations[0, :, 0, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_large_picture_is_kept_small_and_the_agent_still_takes_it_whole(tmp_path):
    picture = np.zeros((480, 640, 3), np.uint8)
    picture[:3, :8, 1] = 200
    game = changed(
        observation_space=spaces.Box(0, 255, picture.shape, np.uint8),
        reset=lambda *_, **__: (picture, {}),
        step=lambda *_: (picture, 0, False, False, {}),
    )
    (seen,) = open_game(game).observations
    assert (seen.shape, seen[0, 0, 0].tolist(), seen.sum()) == ((4, 80, 80, 3), [0, 100, 0], 400)
    small = {"envs_per_thread": 2, "t_max": 2, "normalise": False, "reward_clip": True}
    with mock.patch("breakout.games.statistics.STEPS", 10):
        breakout.train(game=game, run_dir=tmp_path, **small, **QUICK)
    agent = breakout.load_agent(tmp_path)
    assert agent.act(picture) in (0, 1)
    whole = np.stack([picture] * 4)[None]
    np.testing.assert_equal(agent.decide(whole), agent.decide(seen[None]))


def test_rewards_may_mix_numbers_and_arrays_of_one_and_none_is_named():
    rewards = [np.float32([1.5]), 2, np.float64(3), None, 0, 0]
    games = open_game(changed(step=lambda *_: (np.zeros(1), rewards.pop(0), False, False, {})), 3)
    assert games.step(np.zeros(3, int)).rewards.tolist() == [1.5, 2, 3]
    with pytest.raises(RunError, match="gave the reward None"):
        games.step(np.zeros(3, int))


@pytest.mark.slow
def test_a_run_in_which_no_game_ends_says_so_early_and_once(tmp_path):
    settings = QUICK | {"steps": 4000, "envs_per_thread": 2}
    with pytest.warns(UserWarning, match="No game has ended.*--max-game-steps") as warnings:
        breakout.train(game=Corridor, run_dir=tmp_path, **settings)
    assert sum("No game" in str(warning.message) for warning in warnings) == 1


@pytest.mark.slow
@pytest.mark.parametrize("cap", [1000, 1200])
def test_a_run_warns_if_its_games_end_only_at_the_step_cap(cap, tmp_path, recwarn):
    settings = QUICK | {"steps": 5000, "envs_per_thread": 2, "max_game_steps": cap}
    breakout.train(game=changed(length=1100), run_dir=tmp_path, **settings)
    said = ["never ended, and were cut off at 1,000 steps" in str(x.message) for x in recwarn]
    assert sum(said) == sum("never ended" in str(x.message) for x in recwarn) == (cap == 1000)


@pytest.mark.slow
def test_a_failed_run_and_its_eval_put_the_score_beside_random_play_and_the_mark(tmp_path, capsys):
    assert main(["--game=MountainCar-v0", "--steps=1", f"--run-dir={tmp_path}"]) == 0
    assert main(["eval", str(tmp_path)]) == 0
    verdict = (
        "This does not beat random play, which scores -200.0. It is below the task's mark of -110."
    )
    assert capsys.readouterr().out.count(verdict) == 2


@pytest.mark.slow
def test_a_recording_gives_up_on_a_game_that_hangs(agent, tmp_path):
    released = threading.Event()
    game = changed(metadata=Drawn.metadata, render=lambda self: released.wait())
    with pytest.raises(RunError, match="stalled: no step for 3 s"):
        breakout.record(agent, tmp_path / "a.gif", game=game, stall_seconds=3)
    released.set()


def test_a_registered_id_wins_over_an_atari_game_of_that_name(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Tetris-v0", Corridor)
    monkeypatch.setitem(gymnasium.registry, "Tetris-v0", spec)
    assert [breakout.Settings(game=x).game for x in ("Tetris-v0", "Tetris")] == [
        "Tetris-v0",
        "tetris",
    ]


@pytest.mark.parametrize("background", [0, 1])
def test_a_thin_line_of_one_grey_level_survives_shrinking(background):
    picture = np.full((240, 240), background, np.uint8)
    picture[31] = 1 - background
    assert np.flatnonzero(shrink(picture)[:, 0] != background).tolist() == [10]
