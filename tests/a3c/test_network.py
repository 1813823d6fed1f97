import shutil
import subprocess
import sys

import numpy as np
import pytest

import breakout
from breakout.a3c.actor_critic import sample_actions
from breakout.a3c.inputs import prepare
from breakout.games.spec import Statistics
from breakout.runtime import keras, tf
from tests.helpers import BOOK_SHAPES, ROOT, make_agent, random_frames, train_toy


def plain_keras_answers(path, frames, memory):
    model = keras.models.load_model(path, safe_mode=True)
    actions = model.outputs[0].shape[1]
    h, c, action, reward = np.split(memory, [256, 512, 512 + actions], axis=1)
    logits, value, *state = model([frames, action, reward, h, c] if memory.size else frames)
    return tf.nn.log_softmax(logits), value[:, 0], np.hstack(state) if state else memory


@pytest.mark.parametrize("preset", ["fast", "paper", "lstm"])
def test_every_way_of_running_it_equals_the_saved_keras_model(preset, tmp_path):
    agent = make_agent(preset)
    agent.save(tmp_path / "agent.keras")
    assert [
        agent.model.get_layer(n).kernel.shape for n in ("conv1", "conv2", "dense")
    ] == BOOK_SHAPES
    frames = random_frames(3)
    memory = np.random.default_rng(1).random((3, agent.network.memory_size), np.float32)
    expected = plain_keras_answers(tmp_path / "agent.keras", frames, memory)
    for count in (3, 1):
        for decide in (agent.decide, agent.network.trace(count)):
            for ours, theirs in zip(decide(frames[:count], memory[:count]), expected, strict=True):
                np.testing.assert_allclose(ours, theirs[:count], atol=1e-4)


def test_the_input_layers_give_clipped_motion_and_the_newest_frame():
    agent, frames = make_agent(), random_frames(2)
    weights = agent.get_weights()
    centred = frames - weights["pixel_mean"]
    motion = np.clip(np.diff(centred, axis=1) / np.sqrt(weights["pixel_variance"]), -8, 8)
    assert (np.abs(motion) == 8).any()
    expected = np.concatenate([motion, centred[:, 3:] / 40], axis=1).transpose(0, 2, 3, 1)
    np.testing.assert_allclose(agent.network.prepare(frames), expected, atol=1e-4)


@pytest.mark.parametrize(("clip_frames", "shows"), [(False, True), (True, False)])
def test_an_object_shows_in_scenery_that_random_play_never_saw(clip_frames, shows):
    grass = Statistics(np.full((84, 84), 40.0), np.full((84, 84), 2.0))
    snow = np.full((1, 4, 84, 84), 230, np.uint8)
    snow[0, range(4), 50, range(4)] = 120  # A car, moving right.
    frames = keras.Input(snow.shape[1:], dtype="uint8")
    layers = keras.Model(frames, prepare(frames, breakout.Settings(clip_frames=clip_frames), grass))
    contrasts = np.ptp(layers(snow).numpy(), axis=(0, 1, 2))
    assert list(contrasts > 1) == [shows] * 4


def test_clip_frames_clips_before_the_differences():
    agent, frames = make_agent(clip_frames=True), random_frames(2)
    weights = agent.get_weights()
    x = np.clip((frames - weights["pixel_mean"]) / np.sqrt(weights["pixel_variance"]), -5, 5)
    assert (np.abs(x) == 5).any()
    expected = np.concatenate([np.diff(x, axis=1), x[:, 3:]], axis=1).transpose(0, 2, 3, 1)
    np.testing.assert_allclose(agent.network.prepare(frames), expected, atol=1e-4)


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
    assert tanh.model.get_layer("dense").activation is keras.activations.tanh
    moved = relu.get_weights()["dense_kernel"] - tanh.get_weights()["dense_kernel"]
    assert 1e-4 < np.abs(moved).max() < 0.02, "the same start, and other updates"
    frames, memory = random_frames(2), np.zeros((2, 0), np.float32)
    expected = plain_keras_answers(tmp_path / "tanh/model.keras", frames, memory)
    for ours, theirs in zip(tanh.decide(frames), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    breakout.resume(tmp_path / "tanh", steps=96, verbose=False)
    resumed = breakout.load_agent(tmp_path / "tanh").model
    assert resumed.get_layer("dense").activation is keras.activations.tanh


def test_unrolling_equals_stepping_across_a_new_game():
    agent = make_agent("lstm")
    frames = random_frames(8).reshape(4, 2, 4, 84, 84)
    state = np.random.default_rng(0).random((2, 512), np.float32)
    memories, stepped = [], []
    for t in range(4):
        memory = np.hstack([state, [[0, 1, 0, 0, 1]] * 2]).astype(np.float32)
        if t == 2:
            memory[1] = 0
        _, values, state = agent.decide(frames[t], memory)
        memories.append(memory)
        stepped.append(values)
    memories = np.stack(memories)
    memories[1:, :, :512] = 77  # Later states must be recomputed, not read.
    prepared = agent.network.prepare(frames.reshape(8, 4, 84, 84))
    _, unrolled = agent.network.unroll(prepared, tf.constant(memories))
    np.testing.assert_allclose(unrolled, np.concatenate(stepped), atol=1e-5)


@pytest.mark.parametrize("logits", [[0, 1, 2, -1], [0, 0, 0, 0], [-500, 500, -500, 499]])
def test_sampled_actions_follow_the_policy(logits):
    log_policy = tf.nn.log_softmax(np.float32(logits)).numpy()
    actions = sample_actions(np.tile(log_policy, (50_000, 1)), np.random.default_rng(0))
    shares = np.bincount(actions, minlength=4) / len(actions)
    np.testing.assert_allclose(shares, np.exp(log_policy), atol=0.008)
    assert not shares[np.exp(log_policy) == 0].any()
