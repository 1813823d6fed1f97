from types import SimpleNamespace

import numpy as np
import pytest

from breakout.a3c.distributions import Categorical
from breakout.a3c.network import Outputs
from breakout.games.batch import Episodes, Step
from breakout.runtime import tf
from tests.helpers import make_agent, make_parts, make_worker, random_batch


@pytest.fixture(scope="module")
def workers():
    small = {"discount": 0.5, "gae_lambda": 1, "minibatches": 1, "t_max": 2, "envs_per_thread": 1}
    return {
        "fast": make_worker(**small),
        "textbook": make_worker(preset="textbook", **small),
        "printed": make_worker(preset="textbook", as_printed=True, **small),
    }


def first_return(worker, event, life_terminal=True, reward_clip=True):
    """Of two steps that each pay 7 points, with `event` at the first.

    A state is a number, and so is its value: 20 at the start and after one step, 50 where a game
    is cut off, and 100 after two steps.
    """

    def state(value):
        return {"observations": np.float32([value])}

    def decide(states):
        values = states["observations"]
        return Outputs(Categorical(np.zeros((len(values), 3))), values, {})

    flags = [np.array([e in event]) for e in ("game_over", "truncated", "life_lost", "restarted")]
    action, reward = np.array([0]), np.array([7])
    steps = [
        Step(action, reward, *flags, state(50 if "truncated" in event else 20), []),
        Step(action, reward, *np.zeros((4, 1), bool), state(100), []),
    ]
    games = SimpleNamespace(states=lambda: state(20), step=lambda _: steps.pop(0), at_start=None)
    worker.games = Episodes(games, life_terminal, reward_clip, 1)
    worker.shared = SimpleNamespace(decide=decide)
    batch = worker.learner.make_batches(worker.play())[0]
    return (batch[1] if len(batch) == 2 else batch).returns[0]


@pytest.mark.parametrize(
    ("worker", "event", "settings", "expected"),
    [
        ("fast", "", {}, 1 + 0.5 + 25),
        ("fast", "", {"reward_clip": False}, 7 + 3.5 + 25),
        ("fast", "life_lost", {}, 1),
        ("fast", "life_lost", {"life_terminal": False}, 1 + 0.5 + 25),
        ("fast", "game_over", {"life_terminal": False}, 1),
        ("fast", "truncated", {}, 1 + 25),
        ("fast", "life_lost truncated", {}, 1),
        ("printed", "", {}, 1 + 0.5 + 5),
        ("textbook", "", {}, 1 + 0.5 + 25),
        ("textbook", "truncated", {}, 1 + 25),
        ("printed", "truncated", {}, 1),
    ],
)
def test_what_cuts_a_return_and_what_bootstraps(workers, worker, event, settings, expected):
    assert first_return(workers[worker], event, **settings) == expected


@pytest.mark.slow
@pytest.mark.parametrize("limit", [99, 4])
def test_the_papers_values_come_from_one_set_of_weights(limit):
    agent = make_agent("paper")
    worker, acted = make_worker(agent, preset="paper", max_game_steps=limit), []
    variables, act = agent.model.trainable_weights, worker.act
    gradients = [np.full(v.shape, "value" in v.path, np.float32) for v in variables]

    def act_while_another_thread_updates(states):
        acted.append(act(states))
        worker.shared.apply(gradients, 0.01)
        return acted[-1]

    worker.act = act_while_another_thread_updates
    rollout = worker.play()
    states = [t.states for t in acted] + [acted[-1].step.next_states]
    now = np.stack([worker.shared.decide(state).values for state in states])
    assert abs(acted[0].outputs.values - now[0]) > 0.1, "the critic moved meanwhile"
    np.testing.assert_allclose(rollout.values, now[:-1], atol=1e-4)
    assert len(rollout.rewards) == min(limit, 5)
    (batch,) = worker.learner.make_batches(rollout)
    assert batch.returns[-1] == pytest.approx(0.99 * now[-1, 0], abs=1e-4)


@pytest.mark.slow
def test_a_time_limit_bootstraps_from_the_last_frames_and_not_the_new_games():
    worker, acted = make_worker(envs_per_thread=2, t_max=4, max_game_steps=3), []
    act = worker.act
    worker.act = lambda states: acted.append(act(states)) or acted[-1]
    rollout, cutoff = worker.play(), acted[2].step.next_states
    assert rollout.ended[2].all()
    np.testing.assert_array_equal(rollout.next_values[2], worker.shared.decide(cutoff).values)
    assert (rollout.next_values[2] != rollout.values[3]).all()
    np.testing.assert_array_equal(cutoff["observations"][:, -2], rollout.observations[2, :, -1])


@pytest.mark.slow
def test_lstm_memory_crosses_rollouts_and_resets_with_the_game():
    worker = make_worker(preset="lstm", envs_per_thread=1, t_max=2, max_game_steps=3)
    first, second = worker.play(), worker.play()
    carried = worker.shared.decide({name: rows[1] for name, rows in first.states.items()}).extra
    for name in ("state_h", "state_c"):
        np.testing.assert_array_equal(second.states[name][0], carried[name])
    np.testing.assert_array_equal(second.states["last_action"][0], np.eye(4)[first.actions[1]])
    for name in worker.memory:
        assert not first.states[name][0].any()
        assert not second.states[name][1].any()


@pytest.mark.slow
def test_lstm_memory_resets_with_a_game_that_is_abandoned_between_rollouts():
    worker = make_worker(preset="lstm", envs_per_thread=1, t_max=2)
    worker.play()
    worker.games._games.restart()  # As after an evaluation has borrowed the only copy.
    memory = worker.play().states["state_c"]
    assert not memory[0].any()
    assert memory[1].any()


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_minibatches_hold_each_step_once(preset):
    worker = make_worker(preset=preset, envs_per_thread=3, t_max=5, minibatches=2)
    rollout = worker.play()
    (whole,) = worker.learner.make_batches.args[0](rollout)

    def rows(batch):
        columns = tf.nest.flatten(batch)
        return [b"".join(x.tobytes() for x in row) for row in zip(*columns, strict=True)]

    first, second = worker.learner.make_batches(rollout)
    assert sorted(rows(first) + rows(second)) == sorted(rows(whole))
    assert len(first.actions) == (10 if preset == "lstm" else 9)
    assert len(worker.learn(rollout, 1e-3)) == 2


@pytest.mark.slow
def test_a_batchs_gradient_is_the_sum_over_its_steps_and_is_clipped():
    agent = make_agent("paper")
    batch = random_batch(agent, 4)

    def gradients(parts, rows):
        chosen = tf.nest.map_structure(lambda array: array[rows], batch)
        return parts.learner.gradients(parts.shared.snapshot(), chosen)[0]

    parts = make_parts(agent, preset="paper", max_gradient_norm=0)
    steps = [gradients(parts, slice(i, i + 1)) for i in range(4)]
    for index, gradient in enumerate(gradients(parts, slice(None))):
        assert np.abs(gradient).max() > 1e-3
        np.testing.assert_allclose(gradient, sum(step[index] for step in steps), atol=2e-5)

    clipped = gradients(make_parts(agent, preset="paper", max_gradient_norm=0.1), slice(None))
    assert float(tf.linalg.global_norm(clipped)) == pytest.approx(0.1, rel=1e-4)
