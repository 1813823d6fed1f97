import ast
import sys

import numpy as np
import pytest

from breakout.runtime import keras
from examples import minimal_a3c
from tests.helpers import ROOT, make_agent, make_worker


@pytest.mark.slow
def test_it_learns_cartpole():
    scores = minimal_a3c.train(lambda: minimal_a3c.make_env("CartPole-v1"), 15_000).scores
    best = np.convolve(scores, np.ones(30) / 30, "valid").max()
    assert best > 70, "random play scores 22"


@pytest.mark.slow
def test_its_update_is_the_packages():
    agent = make_agent("paper")
    minimal = minimal_a3c.A3C((4, 84, 84), 4)
    minimal.model.set_weights(before := agent.model.get_weights())
    worker = make_worker(agent, preset="paper")
    rollout = worker.play()
    rollout.rewards[1] = 1
    states = np.concatenate([rollout.observations[:, 0], worker.games.states()["observations"]])

    worker.learn(rollout, 7e-4)
    minimal.learn(states / 255, rollout.actions[:, 0], 7 * rollout.rewards[:, 0], False)
    for old, ours, theirs in zip(
        before, minimal.model.get_weights(), agent.model.get_weights(), strict=True
    ):
        assert np.abs(theirs - old).max() > 1e-5
        np.testing.assert_allclose(ours - old, theirs - old, atol=1e-7)


def test_its_breakout_gives_what_its_network_takes():
    env = minimal_a3c.make_env("ALE/Breakout-v5")
    state, _ = env.reset(seed=0)
    assert state.max() == pytest.approx(0.6, abs=0.1)
    model = minimal_a3c.build_model(env.observation_space.shape, int(env.action_space.n))
    assert keras.ops.shape(model(state[None])[0]) == (1, 4)


def test_it_fits_a_page_and_needs_only_the_core_packages():
    text = (ROOT / "examples/minimal_a3c.py").read_text()
    assert len(text.splitlines()) < 150
    imports = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)]
    packages = {getattr(node, "module", node.names[0].name).partition(".")[0] for node in imports}
    core = {"tensorflow", "keras", "gymnasium", "ale_py", "numpy", "skimage"}
    assert packages - sys.stdlib_module_names == core


def test_one_workers_error_stops_them_all():
    envs = [minimal_a3c.make_env("CartPole-v1") for _ in range(minimal_a3c.THREADS)]
    envs[0].step = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError):
        minimal_a3c.train(envs.pop, 10**12)  # The broken one goes to the last worker.
