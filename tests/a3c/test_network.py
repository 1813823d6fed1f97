import shutil
import subprocess
import sys

import numpy as np
import pytest

import breakout
from breakout.a3c.distributions import Categorical
from breakout.games.statistics import Statistics
from breakout.runtime import keras, tf
from breakout.speed.fusing import split_at_prepared
from breakout.variants.inputs import prepare
from tests.helpers import BOOK_SHAPES, ROOT, make_agent, random_frames, random_states, train_toy


def plain_keras_answers(path, states):
    model = keras.models.load_model(path, safe_mode=True)
    memory = [states[tensor.name] for tensor in model.inputs[1:]]
    frames = states["observations"]
    logits, value, *state = model([frames, *memory] if memory else frames)
    return [logits, value[:, 0], *reversed(state)]  # As a nest is flattened: c, and then h.


@pytest.mark.parametrize("preset", ["fast", "paper", "lstm"])
def test_every_way_of_running_it_equals_the_saved_keras_model(preset, tmp_path):
    agent = make_agent(preset)
    agent.save(tmp_path / "agent.keras")
    assert [
        agent.model.get_layer(n).kernel.shape for n in ("conv1", "conv2", "hidden")
    ] == BOOK_SHAPES
    states = random_states(agent, 3)
    expected = plain_keras_answers(tmp_path / "agent.keras", states)
    for count in (3, 1):
        for network in (agent.outputs, agent.trace(count)):
            outputs = network({name: rows[:count] for name, rows in states.items()})
            for ours, theirs in zip(tf.nest.flatten(outputs), expected, strict=True):
                np.testing.assert_allclose(ours, theirs[:count], atol=1e-4)


def test_the_input_layers_give_clipped_motion_and_the_newest_frame():
    agent, frames = make_agent(), random_frames(2)
    weights = agent.get_weights()
    centred = frames - weights["pixel_mean"]
    motion = np.clip(np.diff(centred, axis=1) / np.sqrt(weights["pixel_variance"]), -8, 8)
    assert (np.abs(motion) == 8).any()
    expected = np.concatenate([motion, centred[:, 3:] / 40], axis=1).transpose(0, 2, 3, 1)
    np.testing.assert_allclose(split_at_prepared(agent.model)[0](frames), expected, atol=1e-4)


def test_an_object_shows_in_scenery_that_random_play_never_saw():
    grass = Statistics(np.full((84, 84), 40.0), np.full((84, 84), 2.0))
    snow = np.full((1, 4, 84, 84), 230, np.uint8)
    snow[0, range(4), 50, range(4)] = 120  # A car, moving right.
    frames = keras.Input(snow.shape[1:], dtype="uint8")
    layers = keras.Model(frames, prepare(frames, grass, stacks_frames=True))
    contrasts = np.ptp(layers(snow).numpy(), axis=(0, 1, 2))
    assert list(contrasts > 1) == [True] * 4


@pytest.mark.slow
def test_editing_network_py_changes_what_trains_and_what_is_saved(tmp_path):
    shutil.copytree(ROOT / "breakout", tmp_path / "breakout")
    source = tmp_path / "breakout/a3c/network.py"
    source.write_text(source.read_text().replace('"relu"', '"tanh"'))
    settings = {"threads": 1, "steps": 64}
    script = f"from tests.helpers import train_toy; train_toy('tanh', **{settings})"
    script = f"import sys, breakout; sys.path.append({str(ROOT)!r}); {script}"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as edited:
        train_toy(tmp_path / "relu", **settings)
    assert edited.returncode == 0

    # This process's network.py says relu, and must not matter to the stored agent.
    relu, tanh = (breakout.load_agent(tmp_path / name) for name in ("relu", "tanh"))
    assert tanh.model.get_layer("hidden").activation is keras.activations.tanh
    moved = relu.get_weights()["hidden_kernel"] - tanh.get_weights()["hidden_kernel"]
    assert 1e-4 < np.abs(moved).max() < 0.02, "the same start, and other updates"
    states = random_states(tanh, 2)
    expected = plain_keras_answers(tmp_path / "tanh/model.keras", states)
    for ours, theirs in zip(tf.nest.flatten(tanh.outputs(states)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    breakout.resume(tmp_path / "tanh", steps=96, verbose=False)
    resumed = breakout.load_agent(tmp_path / "tanh").model
    assert resumed.get_layer("hidden").activation is keras.activations.tanh


def test_unrolling_equals_stepping_across_a_new_game():
    agent = make_agent("lstm")
    frames = random_frames(8).reshape(4, 2, 4, 84, 84)
    states, all_states, stepped = random_states(agent, 2), [], []
    for t in range(4):
        states["observations"] = frames[t]
        if t == 2:
            for name in agent.blank_memory(1):
                states[name][1] = 0
        outputs = agent.outputs(states)
        all_states.append(states)
        stepped.append(outputs.values)
        states = agent.remember(outputs, np.array([1, 1]), np.ones(2))
    together = tf.nest.map_structure(lambda *rows: np.concatenate(rows), *all_states)
    for name in ("state_h", "state_c"):
        together[name][2:] *= 77  # Later states must be recomputed, not read.
    unrolled = agent.network_for_learning(4)(tf.nest.map_structure(tf.constant, together))
    np.testing.assert_allclose(unrolled.values, np.concatenate(stepped), atol=1e-5)


@pytest.mark.parametrize("logits", [[0, 1, 2, -1], [0, 0, 0, 0], [-500, 500, -500, 499]])
def test_sampled_actions_follow_the_policy(logits):
    log_policy = tf.nn.log_softmax(np.float32(logits)).numpy()
    actions = Categorical(np.tile(logits, (50_000, 1))).sample(np.random.default_rng(0))
    shares = np.bincount(actions, minlength=4) / len(actions)
    np.testing.assert_allclose(shares, np.exp(log_policy), atol=0.008)
    assert not shares[np.exp(log_policy) == 0].any()
