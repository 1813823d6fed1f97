import numpy as np
import pytest

from breakout.agent.agent import Agent
from breakout.agent.decision import sample_actions
from breakout.agent.forward import forward, unroll
from breakout.runtime import keras, tf
from tests.helpers import BOOK_SHAPES, make_spec, random_frames, random_weights


@pytest.mark.parametrize(("normalised", "recurrent"), [(True, False), (False, False), (True, True)])
def test_the_fast_form_equals_the_saved_keras_model(normalised, recurrent, tmp_path):
    spec = make_spec(normalised, recurrent)
    agent = Agent(spec, random_weights(spec))
    agent.save(tmp_path / "agent.keras")
    model = keras.models.load_model(tmp_path / "agent.keras", safe_mode=True)
    assert [model.get_layer(n).kernel.shape for n in ("conv1", "conv2", "dense")] == BOOK_SHAPES

    for count in (3, 1, 1):
        frames = random_frames(count)
        memory = np.random.default_rng(1).random((count, spec.memory_size), np.float32)
        h, c, action, reward = np.split(memory, [256, 512, 516], axis=1)
        logits, value, *state = model([frames, action, reward, h, c] if recurrent else frames)
        decision = agent.decide(frames, memory)
        np.testing.assert_allclose(decision.log_policy, tf.nn.log_softmax(logits), atol=1e-4)
        np.testing.assert_allclose(decision.values, value[:, 0], atol=1e-4)
        if recurrent:
            np.testing.assert_allclose(decision.state, np.hstack(state), atol=1e-4)
        if count == 1:
            agent.specialise_for_one_game()


def test_unrolling_equals_stepping_across_a_new_game():
    spec = make_spec(recurrent=True)
    weights = {name: tf.constant(array) for name, array in random_weights(spec).items()}
    frames = random_frames(8).reshape(4, 2, 4, 84, 84)
    state = np.random.default_rng(0).random((2, 512), np.float32)
    memories, stepped = [], []
    for t in range(4):
        memory = np.hstack([state, [[0, 1, 0, 0, 1]] * 2]).astype(np.float32)
        if t == 2:
            memory[1] = 0
        logits, _, state = forward(weights, frames[t], memory)
        memories.append(memory)
        stepped.append(logits)
    memories = np.stack(memories)
    memories[1:, :, :512] = 77  # Later states must be recomputed, not read.
    unrolled, _ = unroll(weights, frames.reshape(8, 4, 84, 84), tf.constant(memories))
    np.testing.assert_allclose(unrolled, np.concatenate(stepped), atol=1e-5)


@pytest.mark.parametrize("logits", [[0, 1, 2, -1], [0, 0, 0, 0], [-500, 500, -500, 499]])
def test_sampled_actions_follow_the_policy(logits):
    log_policy = tf.nn.log_softmax(np.float32(logits)).numpy()
    actions = sample_actions(np.tile(log_policy, (50_000, 1)), np.random.default_rng(0))
    shares = np.bincount(actions, minlength=4) / len(actions)
    np.testing.assert_allclose(shares, np.exp(log_policy), atol=0.008)
    assert not shares[np.exp(log_policy) == 0].any()
