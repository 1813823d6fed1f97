"""The product's own code against the chapter's program. `data/README.md` gives the method."""

import numpy as np
import pytest
from scipy.special import softmax

from breakout.a3c.worker import Transition
from breakout.games.batch import Step
from breakout.games.spec import GameSpec
from breakout.games.textbook import FramePreparer, Textbook
from tests.helpers import DATA, make_agent, make_worker

REFERENCE = np.load(DATA / "chapter_reference.npz")
NAMES = [
    f"{layer}_{part}"
    for layer in ("conv1", "conv2", "hidden", "policy", "value")
    for part in ("kernel", "bias")
]


def flip_frames(weights):
    """The chapter stacks frames newest first, and this package oldest first."""
    return weights | {"conv1_kernel": weights["conv1_kernel"][:, :, ::-1].copy()}


def chapters_worker(as_printed):
    agent, draws = make_agent("textbook"), np.random.RandomState(1)
    shapes = {name: agent.variables[name].shape for name in NAMES}
    weights = {name: np.float32(draws.uniform(-0.05, 0.05, shapes[name])) for name in NAMES}
    agent.set_weights(flip_frames(weights))
    return agent, make_worker(agent, preset="textbook", as_printed=as_printed)


def replay(worker, update):
    stacks = np.concatenate(
        [REFERENCE[f"{update}_states"], REFERENCE[f"{update}_next_state"][None]]
    )
    states = [{"observations": stack} for stack in stacks.transpose(0, 3, 1, 2)[:, None, ::-1]]
    no, transitions = np.array([False]), []
    for t, state in enumerate(states[:-1]):
        over = np.array([t == len(states) - 2 and bool(REFERENCE[f"{update}_game_over"])])
        action, reward = (REFERENCE[f"{update}_{key}"][t : t + 1] for key in ("actions", "rewards"))
        step = Step(action, np.clip(reward, -1, 1), over, no, no, over, states[t + 1], [])
        transitions.append(Transition(state, worker.shared.decide(state), step))
    worker.act = lambda states: transitions.pop(0)
    return worker.play()


def largest_error(agent, worker, update):
    before, rollout = flip_frames(agent.get_weights()), replay(worker, update)
    actor, critic = worker.learn(rollout, 2.5e-4)
    after = flip_frames(agent.get_weights())
    deltas = {name: after[name] - before[name] for name in before}
    deltas = {name.replace("hidden", "dense"): delta for name, delta in deltas.items()}
    deltas["dense_kernel"] = deltas["dense_kernel"][::16]
    error = max(np.abs(d - REFERENCE[f"{update}_delta_{name}"]).max() for name, d in deltas.items())
    return error, rollout, actor["policy_loss"], critic["value_loss"]


def test_as_printed_reproduces_both_updates():
    agent, worker = chapters_worker(as_printed=True)
    for update in ("u1", "u2"):
        error, rollout, actor_loss, critic_loss = largest_error(agent, worker, update)
        assert error < 1e-6
        policy = softmax(rollout.policies.logits[:, 0], axis=1)
        np.testing.assert_allclose(policy, REFERENCE[f"{update}_policy"], atol=1e-6)
        (_, batch), _ = worker.learner.make_batches(rollout)
        np.testing.assert_allclose(batch.returns, REFERENCE[f"{update}_returns"], atol=1e-6)
        assert actor_loss == pytest.approx(REFERENCE[f"{update}_actor_loss"], rel=1e-4)
        assert critic_loss == pytest.approx(REFERENCE[f"{update}_critic_loss"], rel=1e-4)


@pytest.mark.slow
def test_the_corrected_update_differs():
    assert largest_error(*chapters_worker(as_printed=False), "u1")[0] > 1e-5


@pytest.mark.parametrize(
    ("key", "smooth"), [("frames_plain", False), ("frames_anti_aliased", True)]
)
def test_frames_match_to_one_grey_level(key, smooth):
    preparer = FramePreparer(GameSpec("breakout", Textbook, anti_aliasing=smooth))
    pairs = zip(REFERENCE["previous_rgb"], REFERENCE["current_rgb"], strict=True)
    frames = np.array([preparer.prepare(*pair) for pair in pairs], int)
    assert np.abs(frames - REFERENCE[key]).max() <= 1
