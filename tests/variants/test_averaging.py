import numpy as np
import pytest

import breakout
from breakout.runtime import keras
from breakout.storage.checkpoint import read_newest
from tests.helpers import make_agent, make_parts, random_states, train_toy

SMALL = {"threads": 1, "envs_per_thread": 2, "t_max": 4}


@pytest.mark.slow
def test_the_average_acts_and_the_weights_behind_it_learn_as_without_it():
    agent = make_agent()
    plain = make_parts(averaging=0, **SMALL).shared
    shared = make_parts(agent, averaging=0.5, **SMALL).shared
    gradients = plain.snapshot()
    averages = [weight.numpy() for weight in gradients]
    for count in range(1, 6):
        plain.apply(gradients, 0.001)
        shared.apply(gradients, 0.001)
        for average, weight in zip(averages, plain.snapshot(), strict=True):
            average += (weight.numpy() - average) / (1 + 0.5 * count)

    weights = plain.snapshot(), shared.snapshot(), averages, agent.model.trainable_weights
    for expected, learned, average, acting in zip(*weights, strict=True):
        np.testing.assert_allclose(learned, expected, atol=1e-6)
        np.testing.assert_allclose(acting, average, atol=1e-6)
        assert np.abs(average - learned).max() > 1e-3
    states = random_states(agent, 2)
    values = np.ravel(agent.model(states["observations"])[1])
    np.testing.assert_allclose(shared.decide(states).values, values, rtol=1e-3)


def test_a_layers_constraint_still_holds():
    agent = make_agent()
    (kernel := agent.model.get_layer("value").kernel).constraint = keras.constraints.NonNeg()
    kernel.assign(np.zeros(kernel.shape))
    shared = make_parts(agent, **SMALL).shared
    shared.apply([np.ones(weight.shape, np.float32) for weight in shared.snapshot()], 0.1)
    assert not kernel.numpy().any()


@pytest.mark.slow
def test_a_run_saves_the_average_and_resumes_with_both_or_with_either(tmp_path):
    def newest():
        return read_newest(tmp_path / "checkpoints", print)

    train_toy(tmp_path, steps=320, averaging=1, schedule="constant")
    before = newest()
    learned = before.optimizer_state["learned/hidden_kernel"]
    assert np.abs(learned - before.weights["hidden_kernel"]).max() > 1e-3
    np.testing.assert_equal(breakout.load_agent(tmp_path).get_weights(), before.weights)

    config = tmp_path / "config.toml"
    breakout.resume(tmp_path, verbose=False)
    np.testing.assert_equal(newest().optimizer_state, before.optimizer_state)
    config.write_text(config.read_text().replace("averaging = 1.0", "averaging = 0"))
    breakout.resume(tmp_path, verbose=False)
    assert "learned/hidden_kernel" not in newest().optimizer_state
    config.write_text(config.read_text().replace("averaging = 0.0", "averaging = 1"))
    breakout.resume(tmp_path, verbose=False)
    learned = newest().optimizer_state["learned/hidden_kernel"]
    np.testing.assert_equal(learned, before.weights["hidden_kernel"])


def test_only_the_clipped_loss_averages_by_default():
    assert breakout.Settings().averaging > 0
    assert breakout.Settings(loss="paper").averaging == 0
