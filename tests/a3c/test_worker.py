from types import SimpleNamespace

import numpy as np
import pytest

from breakout import Settings
from breakout.a3c.actor_critic import Decision
from breakout.a3c.learner import Learner
from breakout.a3c.losses import Targets
from breakout.a3c.rollout import Batch, Rollout, Transition
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Worker
from breakout.games.batch import Step
from breakout.runtime import tf
from breakout.training.setup import open_games
from tests.helpers import RUNNING, make_agent, random_frames


def first_return(event, **settings):
    """Of two steps that each pay 7 points, with `event` at the first. Later values are 100."""
    transitions = []
    for t in range(2):
        flags = (np.array([t == 0 and e in event]) for e in ("life_lost", "game_over", "truncated"))
        step = Step(np.array([0]), np.array([7]), *flags, None, [])
        decision = Decision(np.zeros((1, 3)), np.array([20.0]), None)
        cutoff = np.array([50.0]) * step.truncated
        transitions.append(Transition(random_frames(1), np.zeros((1, 0)), decision, step, cutoff))
    settings = Settings(discount=0.5, gae_lambda=1, minibatches=1, **settings)
    cutoffs = np.stack([transition.cutoff_values for transition in transitions])
    rollout = Rollout(transitions, np.array([[20.0], [20.0], [100.0]]), cutoffs)
    return rollout.batches(settings)[0].targets.returns[0]


@pytest.mark.parametrize(
    ("event", "settings", "expected"),
    [
        ("", {}, 1 + 0.5 + 25),
        ("", {"reward_clip": False}, 7 + 3.5 + 25),
        ("life_lost", {}, 1),
        ("life_lost", {"life_terminal": False}, 1 + 0.5 + 25),
        ("game_over", {"life_terminal": False}, 1),
        ("truncated", {}, 1 + 25),
        ("life_lost truncated", {}, 1),
        ("", {"preset": "textbook", "as_printed": True}, 1 + 0.5 + 5),
        ("truncated", {"preset": "textbook"}, 1 + 25),
        ("truncated", {"preset": "textbook", "as_printed": True}, 1),
    ],
)
def test_what_cuts_a_return_and_what_bootstraps(event, settings, expected):
    assert first_return(event, **settings) == expected


def make_worker(preset="fast", **settings):
    settings, network = Settings(preset=preset, **settings), make_agent(preset).network
    model, random = SharedModel(network, settings), np.random.default_rng(0)
    return Worker(open_games(settings, 0, 0), model, None, settings, random)


@pytest.mark.parametrize(("preset", "limit"), [("textbook", 99), ("textbook", 4), ("paper", 99)])
def test_a_rollouts_values_come_from_one_set_of_weights(preset, limit):
    worker = make_worker(preset, max_game_steps=limit)
    model = worker.model
    gradients = [np.full(v.shape, "value" in v.path, np.float32) for v in model.network.variables]

    def update_from_another_thread():
        model.apply(0, gradients, 0.01, 0)
        return False

    rollout = worker.play(SimpleNamespace(aborted=update_from_another_thread))
    last = rollout.transitions[-1].step
    states = [t.frames for t in rollout.transitions] + [last.frames_at_cutoff]
    now = np.stack([model.decide(state, worker.memory).values for state in states])
    assert abs(rollout.transitions[0].decision.values - now[0]) > 0.1, "the critic moved meanwhile"
    np.testing.assert_allclose(rollout.values, now, atol=1e-4)
    assert last.truncated[0] == (limit == 4)
    returns = rollout.batches(worker.settings)[0].targets.returns
    assert returns[-1] == pytest.approx(0.99 * now[-1, 0], abs=1e-4)


def test_a_time_limit_bootstraps_from_the_last_frames_and_not_the_new_games():
    worker = make_worker(envs_per_thread=2, t_max=4, max_game_steps=3)
    rollout = worker.play(RUNNING)
    cut = rollout.transitions[2]
    assert cut.step.truncated.all()
    at_cutoff = worker.model.decide(cut.step.frames_at_cutoff, worker.memory).values
    np.testing.assert_array_equal(cut.cutoff_values, at_cutoff)
    assert (at_cutoff != rollout.transitions[3].decision.values).all()
    np.testing.assert_array_equal(cut.step.frames_at_cutoff[:, -2], cut.frames[:, -1])


def test_lstm_memory_crosses_rollouts_and_resets_with_the_game():
    worker = make_worker("lstm", envs_per_thread=1, t_max=2, max_game_steps=3)
    first, second = worker.play(RUNNING).transitions, worker.play(RUNNING).transitions
    assert not first[0].memory.any()
    np.testing.assert_array_equal(second[0].memory[:, :512], first[1].decision.state)
    assert second[0].memory[0, 512:516].tolist() == np.eye(4)[first[1].step.actions[0]].tolist()
    assert not second[1].memory.any()


@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_minibatches_hold_each_step_once(preset):
    worker = make_worker(preset, envs_per_thread=3, t_max=5, minibatches=2)
    rollout = worker.play(RUNNING)
    (whole,) = rollout.batches(Settings(preset=preset, minibatches=1))

    def rows(batch):
        memory = batch.memory.reshape(len(batch.frames), batch.memory.shape[2])
        per_step = batch.frames, memory, *batch.targets
        return [b"".join(x.tobytes() for x in row) for row in zip(*per_step, strict=True)]

    first, second = rollout.batches(worker.settings)
    assert sorted(rows(first) + rows(second)) == sorted(rows(whole))


def test_a_batchs_gradient_is_the_sum_over_its_steps_and_is_clipped():
    network, random = make_agent("paper").network, np.random.default_rng(0)
    weights = [variable.numpy() for variable in network.variables]
    frames, actions = random_frames(4), np.int32([0, 3, 1, 1])
    targets = random.normal(size=(3, 4)).astype(np.float32)

    def gradients(learner, rows):
        memory = np.zeros((len(actions[rows]), 1, 0), np.float32)
        batch = Batch(frames[rows], memory, Targets(actions[rows], *targets[:, rows]))
        return learner.gradients(0, weights, batch)[0]

    learner = Learner(network, Settings(preset="paper", max_gradient_norm=0))
    steps = [gradients(learner, slice(i, i + 1)) for i in range(4)]
    for index, gradient in enumerate(gradients(learner, slice(None))):
        assert np.abs(gradient).max() > 1e-3
        np.testing.assert_allclose(gradient, sum(step[index] for step in steps), atol=2e-5)

    clipped = gradients(
        Learner(network, Settings(preset="paper", max_gradient_norm=0.1)), slice(None)
    )
    assert float(tf.linalg.global_norm(clipped)) == pytest.approx(0.1, rel=1e-4)
