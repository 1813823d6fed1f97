import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from scipy import special, stats

import breakout
from breakout.a3c.distributions import Categorical, Gaussian
from breakout.games.actions import actions_of
from breakout.runtime import keras, tf
from breakout.variants.choices import MultiCategorical
from tests.games.test_gymnasium import open_game
from tests.helpers import DATA

RANDOM = np.random.default_rng(0)
QUICK = {"verbose": False, "eval_every": 0}


def test_the_categorical_against_scipy():
    logits, actions = np.float32(RANDOM.normal(size=(6, 2, 4))), RANDOM.integers(4, size=(6, 2))
    theirs = stats.multinomial(1, special.softmax(np.float64(logits), axis=2))
    logs, entropies = theirs.logpmf(np.eye(4)[actions]), theirs.entropy()
    one, both = Categorical(logits[:, 0]), MultiCategorical(logits)
    np.testing.assert_allclose(one.log_probability(actions[:, 0]), logs[:, 0], rtol=1e-5)
    np.testing.assert_allclose(one.entropy(), entropies[:, 0], rtol=1e-5)
    np.testing.assert_allclose(both.log_probability(actions), logs.sum(1), rtol=1e-5)
    np.testing.assert_allclose(both.entropy(), entropies.sum(1), rtol=1e-5)
    np.testing.assert_array_equal(both.mode(), logits.argmax(2))


def test_the_gaussian_against_scipy():
    policy = Gaussian.from_head(tf.constant(RANDOM.normal(size=(6, 4)), tf.float32))
    theirs, actions = stats.norm(policy.means, policy.deviations), policy.sample(RANDOM)
    np.testing.assert_allclose(policy.log_probability(actions), theirs.logpdf(actions).sum(1), 1e-4)
    np.testing.assert_allclose(policy.entropy(), theirs.entropy().sum(1), rtol=1e-5)
    draws = np.array([policy.sample(RANDOM) for _ in range(2000)])
    np.testing.assert_allclose(draws.mean(0), policy.mode(), atol=0.15)
    np.testing.assert_allclose(draws.std(0), policy.deviations, rtol=0.1)


class Aim(gymnasium.Env):
    """One step, which pays for being near the target. It refuses an action outside its space."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, space, target):
        self.action_space, self.target = space, target

    def reset(self, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return np.zeros(1, np.float32), -np.abs(action - self.target).sum(), True, False, {}


SPACES = {
    "box": (spaces.Box(np.float32([10, -1]), np.float32([20, 0.3])), [12.0, 0.3]),
    "dials": (spaces.MultiDiscrete([3, 2], start=[5, -1]), [7, -1]),
    "switches": (spaces.MultiBinary([2, 2]), [[1, 0], [0, 1]]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SPACES)
def test_each_space_is_learned_played_and_opened_by_plain_keras(name, tmp_path):
    (space, target), video = SPACES[name], tmp_path / "a.gif"

    def game():
        return Aim(space, np.array(target))

    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < -0.4

    breakout.train(game=game, run_dir=tmp_path, steps=300_000, callback=not_good, **QUICK)
    agent = breakout.load_agent(tmp_path, game=game)
    action = agent.act([0], greedy=True)
    assert space.contains(action)
    np.testing.assert_allclose(action, target, atol=0.4)
    env = agent.make_env()
    assert env.action_space == space
    assert env.step(env.reset() and np.array(target, space.dtype))[1] == pytest.approx(0, abs=1e-5)
    assert breakout.record(agent, video).stat().st_size
    head, _ = keras.models.load_model(tmp_path / "model.keras")(np.zeros((1, 1)))
    assert head.shape == (1, agent.spec.actions.policy_size)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "name"), [("lstm", "box"), ("lstm", "dials"), ("paper", "box"), ("a2c", "switches")]
)
def test_the_other_presets_take_them(preset, name, tmp_path):
    def game():
        return Aim(SPACES[name][0], np.array(SPACES[name][1]))

    breakout.train(game=game, preset=preset, threads=2, run_dir=tmp_path, steps=300, **QUICK)
    assert breakout.evaluate(tmp_path, game=game, episodes=3).lengths == [1] * 3


class Tokens(gymnasium.Env):
    """Take three of six tokens, each once. The later ones pay more, so the best score is 12."""

    observation_space, action_space = spaces.MultiBinary(6), spaces.Discrete(6)

    def reset(self, seed=None, options=None):
        self.left = np.ones(6, np.int8)
        return self.left.copy(), {"action_mask": self.left}

    def step(self, action):
        assert self.left[action], "that token is gone"
        self.left[action] = 0
        return self.left.copy(), action, self.left.sum() == 3, False, {"action_mask": self.left}


@pytest.mark.slow
def test_a_mask_is_obeyed_in_acting_learning_and_evaluation(tmp_path):
    def loss(outputs, batch):
        chances = tf.nn.softmax(outputs.policy.logits) * (1 - batch.observations)
        gain = outputs.policy.log_probability(batch.actions) * batch.advantages
        error = tf.square(batch.returns - outputs.values)
        return tf.reduce_mean(error - gain), {"forbidden": tf.reduce_max(chances)}

    def not_good(progress):
        assert not progress.figures.get("forbidden")
        return progress.episodes < 100 or progress.mean_score_100 < 11.5

    breakout.train(game=Tokens, loss=loss, run_dir=tmp_path, callback=not_good, **QUICK)
    agent = breakout.load_agent(tmp_path, game=Tokens)
    assert breakout.evaluate(agent).mean > 11
    assert agent.act(np.ones(6), mask=[0, 1, 0, 0, 0, 0]) == 1
    env = agent.make_env()
    env.reset()
    for _ in range(3):  # The agent is shown no change, so only the mask keeps it from repeating.
        *_, over, _, info = env.step(agent.act(np.ones(6), greedy=True))
    assert over
    assert info["action_mask"].sum() == 3


def test_a_part_with_nothing_allowed_stays_inside_its_space():
    mask = actions_of(spaces.MultiDiscrete([2, 3])).mask((np.zeros(2), np.array([0, 1, 1])))
    assert mask.tolist() == [[True, False, False], [False, True, True]]


def test_a_gaussian_starts_moderate_and_neither_collapses_nor_runs_away():
    policy = Gaussian.from_head(tf.constant([[0.0, 0.0], [0.0, -100.0], [0.0, 100.0]]))
    np.testing.assert_allclose(policy.deviations, [[0.5], [0.2], [0.8]], atol=1e-3)


class Doors(gymnasium.Env):
    """Only one door of nine is open. `where` is the place of the mask."""

    action_space = spaces.Discrete(9)

    def __init__(self, where):
        self.where, self.observation_space = where, spaces.Dict(clock=spaces.Discrete(1))
        if where == "observation":
            self.observation_space["action_mask"] = spaces.MultiBinary(9)
        else:
            self.action_masks = lambda: self.open

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.open = np.arange(9) == self.np_random.integers(9)
        return {"clock": 0} | (
            {"action_mask": self.open} if self.where == "observation" else {}
        ), {}

    def step(self, action):
        reward = float(self.open[action])
        return self.reset()[0], reward, False, False, {}


@pytest.mark.parametrize("where", ["method", "observation"])
def test_a_mask_is_found_where_other_libraries_look_for_it(where):
    games = open_game(lambda: gymnasium.wrappers.TimeLimit(Doors(where), 4), 3)
    for _ in range(9):
        actions = games.actions.at_random(3, RANDOM, games.states()["action_mask"])
        assert games.step(actions).rewards.all()


@pytest.mark.parametrize(
    ("given", "allowed"),
    [
        (np.array([True, False]), [[1, 1], [1, 0]]),
        ([True, False], [[1, 1], [1, 0]]),
        (np.int8([1, 2]), [[0, 1], [1, 1]]),  # Gymnasium's.
        (np.array([True, True, False, True]), [[1, 1], [0, 1]]),  # Stable-Baselines3's.
    ],
)
def test_masks_of_switches(given, allowed):
    np.testing.assert_array_equal(actions_of(spaces.MultiBinary(2)).mask(given), allowed)


@pytest.mark.parametrize("sizes", [[[3, 3], [3, 3]], [[2, 3], [4, 2]]])
def test_a_nested_mask_allows_what_gymnasium_allows(sizes):
    space, wanted = spaces.MultiDiscrete(sizes), [[0, 2], [1, 0]]
    mask = tuple(
        tuple(np.int8(np.arange(size) == one) for size, one in zip(*row, strict=True))
        for row in zip(sizes, wanted, strict=True)
    )
    actions = actions_of(space)
    (chosen,) = actions.at_random(1, RANDOM, actions.mask(mask)[None])
    assert actions.for_game(chosen).tolist() == space.sample(mask).tolist() == wanted


@pytest.mark.parametrize(
    ("space", "bound", "sign"),
    [
        (spaces.Box(5, np.inf, (1,)), 5, 1),
        (spaces.Box(-np.inf, -5, (1,)), -5, -1),
        (spaces.Box(0, np.inf, (1,), np.int64), 0, 1),
    ],
)
def test_a_control_with_one_bound_starts_near_it_and_reaches_far(space, bound, sign):
    actions = actions_of(space)
    played = [actions.for_game(np.array([sign * x])) for x in (-1, 0, 2, 1e9)]
    at, near, far, farthest = (sign * (action[0] - bound) for action in played)
    assert (at, round(near)) == (0, 2)
    assert 1e3 < far < farthest < 1e7
    assert all(map(space.contains, played))
    np.testing.assert_allclose(actions.for_game(actions.from_game(played[2])), played[2], 1e-5)


class Shop(gymnasium.Env):
    """Order the demand that is shown, which is a small part of the range. The best score is 20."""

    observation_space, action_space = spaces.Box(0, 200, (1,)), spaces.Box(0, 2000, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.demand = self.np_random.uniform(50, 150, 1).astype(np.float32)
        return self.demand, {}

    def step(self, action):
        reward = 1 - abs(action - self.demand) / self.demand
        return self.reset()[0], reward, False, False, {}


@pytest.mark.slow
def test_continuous_control_becomes_precise_and_stays_so_when_saved(tmp_path):
    breakout.train(game=Shop, run_dir=tmp_path, steps=60_000, max_game_steps=20, **QUICK)
    sampled, greedy = (
        breakout.evaluate(tmp_path, game=Shop, max_steps=20, greedy=x).mean for x in (False, True)
    )
    assert sampled > max(17, greedy - 0.5), "with a fixed floor on the deviation, it scores 1"


@pytest.mark.slow
def test_the_noise_follows_the_schedule_and_not_a_lookaheads_warm_up(tmp_path):
    few_updates = {"threads": 3, "envs_per_thread": 1, "t_max": 4, "epochs": 1, "steps": 24}
    breakout.train(game=Shop, run_dir=tmp_path, schedule="constant", **few_updates, **QUICK)
    assert breakout.load_agent(tmp_path).spec.deviation_scale == pytest.approx(1)


@pytest.mark.slow
def test_an_agent_from_before_the_narrowing_keeps_its_noise_even_when_resumed(tmp_path):
    run = shutil.copytree(DATA / "format_4/t_max=8/seed-0", tmp_path / "run")
    breakout.resume(run, steps=200, verbose=False)
    deviations = breakout.load_agent(run).decide(np.float32([[0.6, 0.8, 1]])).policy.deviations
    assert 0.2 < deviations[0, 0] < 0.8
