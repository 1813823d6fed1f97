from types import SimpleNamespace

import numpy as np
import pytest

from breakout import Settings
from breakout.agent.agent import Agent
from breakout.agent.decision import Decision
from breakout.games.batch import Step
from breakout.runtime import tf
from breakout.training.learner import Learner
from breakout.training.rollout import Batch, Rollout, Transition
from breakout.training.setup import open_games
from breakout.training.worker import Worker
from tests.helpers import make_spec, random_frames, random_weights

RUNNING = SimpleNamespace(aborted=lambda: False)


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
    return Rollout(transitions, np.array([100.0])).batches(settings)[0].returns[0]


@pytest.mark.parametrize(
    ("event", "settings", "expected"),
    [
        ("", {}, 1 + 0.5 + 25),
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


def make_worker(recurrent=False, **settings):
    settings, spec = Settings(**settings), make_spec(recurrent=recurrent)
    agent, random = Agent(spec, random_weights(spec)), np.random.default_rng(0)
    return Worker(open_games(settings, 0, 0), agent, None, spec, settings, random)


def test_a_time_limit_bootstraps_from_the_last_frames_and_not_the_new_games():
    worker = make_worker(envs_per_thread=2, t_max=4, max_game_steps=3)
    rollout = worker.play(RUNNING)
    cut = rollout.transitions[2]
    assert cut.step.truncated.all()
    at_cutoff = worker.model.decide(cut.step.frames_at_cutoff).values
    np.testing.assert_array_equal(cut.cutoff_values, at_cutoff)
    assert (at_cutoff != rollout.transitions[3].decision.values).all()
    np.testing.assert_array_equal(cut.step.frames_at_cutoff[:, -2], cut.frames[:, -1])


def test_lstm_memory_crosses_rollouts_and_resets_with_the_game():
    worker = make_worker(True, preset="lstm", envs_per_thread=1, t_max=2, max_game_steps=3)
    first, second = worker.play(RUNNING).transitions, worker.play(RUNNING).transitions
    assert not first[0].memory.any()
    np.testing.assert_array_equal(second[0].memory[:, :512], first[1].decision.state)
    assert second[0].memory[0, 512:516].tolist() == np.eye(4)[first[1].step.actions[0]].tolist()
    assert not second[1].memory.any()


@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_minibatches_hold_each_step_once(preset):
    worker = make_worker(preset == "lstm", preset=preset, envs_per_thread=3, t_max=5, minibatches=2)
    rollout = worker.play(RUNNING)
    (whole,) = rollout.batches(Settings(preset=preset, minibatches=1))

    def rows(batch):
        per_step = batch._replace(
            memory=batch.memory.reshape(len(batch.actions), batch.memory.shape[2])
        )
        return [b"".join(x.tobytes() for x in row) for row in zip(*per_step, strict=True)]

    first, second = rollout.batches(worker.settings)
    assert sorted(rows(first) + rows(second)) == sorted(rows(whole))


def test_a_batchs_gradient_is_the_sum_over_its_steps_and_is_clipped():
    spec, random = make_spec(normalised=False), np.random.default_rng(0)
    agent = Agent(spec, random_weights(spec))
    frames, actions = random_frames(4), np.int32([0, 3, 1, 1])
    targets = random.normal(size=(3, 4)).astype(np.float32)

    def gradients(learner, rows):
        memory = np.zeros((len(actions[rows]), 1, 0), np.float32)
        batch = Batch(frames[rows], memory, actions[rows], *targets[:, rows])
        return learner.gradients(0, agent.read(), batch)[0]

    learner = Learner(agent, Settings(preset="paper", max_gradient_norm=0))
    steps = [gradients(learner, slice(i, i + 1)) for i in range(4)]
    for name, gradient in gradients(learner, slice(None)).items():
        assert np.abs(gradient).max() > 1e-3
        np.testing.assert_allclose(gradient, sum(step[name] for step in steps), atol=2e-5)

    clipped = gradients(
        Learner(agent, Settings(preset="paper", max_gradient_norm=0.1)), slice(None)
    )
    assert float(tf.linalg.global_norm(list(clipped.values()))) == pytest.approx(0.1, rel=1e-4)
