"""The product's own code against the chapter's program. `data/README.md` gives the method."""

import numpy as np
import pytest

from breakout import Settings
from breakout.a3c.learner import Learner
from breakout.a3c.rollout import Transition
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Worker
from breakout.games.batch import Step
from breakout.games.spec import GameSpec
from breakout.games.textbook import FramePreparer
from breakout.training.setup import open_games
from tests.helpers import DATA, make_agent

REFERENCE = np.load(DATA / "chapter_reference.npz")
NAMES = [
    f"{layer}_{part}"
    for layer in ("conv1", "conv2", "dense", "policy", "value")
    for part in ("kernel", "bias")
]


def flip_frames(weights):
    """The chapter stacks frames newest first, and this package oldest first."""
    return weights | {"conv1_kernel": weights["conv1_kernel"][:, :, ::-1].copy()}


def make_worker(as_printed):
    settings, draws = Settings(preset="textbook", as_printed=as_printed), np.random.RandomState(1)
    agent = make_agent("textbook")
    shapes = {name: agent.variables[name].shape for name in NAMES}
    weights = {name: np.float32(draws.uniform(-0.05, 0.05, shapes[name])) for name in NAMES}
    agent.set_weights(flip_frames(weights))
    model, learner = SharedModel(agent.network, settings), Learner(agent.network, settings)
    return agent, Worker(open_games(settings, 0, 0), model, learner, settings, None)


def replay(worker, update):
    stacks = np.concatenate(
        [REFERENCE[f"{update}_states"], REFERENCE[f"{update}_next_state"][None]]
    )
    stacks = stacks.transpose(0, 3, 1, 2)[:, None, ::-1]
    frames = stacks[:-1]
    memory, no, transitions = np.zeros((1, 0), np.float32), np.array([False]), []
    for t, stack in enumerate(frames):
        over = np.array([t == len(frames) - 1 and bool(REFERENCE[f"{update}_game_over"])])
        action, reward = (REFERENCE[f"{update}_{key}"][t : t + 1] for key in ("actions", "rewards"))
        step = Step(action, reward, no, over, no, stacks[t + 1], [])
        decision = worker.model.decide(stack, memory)
        transitions.append(Transition(stack, memory, decision, step, np.zeros(1, np.float32)))
    return worker.value(transitions)


def largest_error(agent, worker, update):
    before, rollout = flip_frames(agent.get_weights()), replay(worker, update)
    actor, critic = worker.learn(rollout, worker.settings.initial_rate)
    after = flip_frames(agent.get_weights())
    deltas = {name: after[name] - before[name] for name in before}
    deltas["dense_kernel"] = deltas["dense_kernel"][::16]
    error = max(np.abs(d - REFERENCE[f"{update}_delta_{name}"]).max() for name, d in deltas.items())
    return error, rollout, actor["policy_loss"], critic["value_loss"]


def test_as_printed_reproduces_both_updates():
    agent, worker = make_worker(as_printed=True)
    for update in ("u1", "u2"):
        error, rollout, actor_loss, critic_loss = largest_error(agent, worker, update)
        assert error < 1e-6
        policy = np.exp([t.decision.log_policy[0] for t in rollout.transitions])
        np.testing.assert_allclose(policy, REFERENCE[f"{update}_policy"], atol=1e-6)
        (batch,) = rollout.batches(worker.settings)
        np.testing.assert_allclose(batch.targets.returns, REFERENCE[f"{update}_returns"], atol=1e-6)
        assert actor_loss == pytest.approx(REFERENCE[f"{update}_actor_loss"], rel=1e-4)
        assert critic_loss == pytest.approx(REFERENCE[f"{update}_critic_loss"], rel=1e-4)


def test_the_corrected_update_differs():
    assert largest_error(*make_worker(as_printed=False), "u1")[0] > 1e-5


@pytest.mark.parametrize(
    ("key", "smooth"), [("frames_plain", False), ("frames_anti_aliased", True)]
)
def test_frames_match_to_one_grey_level(key, smooth):
    preparer = FramePreparer(GameSpec(pipeline="textbook", anti_aliasing=smooth))
    pairs = zip(REFERENCE["previous_rgb"], REFERENCE["current_rgb"], strict=True)
    frames = np.array([preparer.prepare(*pair) for pair in pairs], int)
    assert np.abs(frames - REFERENCE[key]).max() <= 1
