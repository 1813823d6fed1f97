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
