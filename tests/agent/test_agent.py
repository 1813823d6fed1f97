import re

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import breakout
from tests.helpers import ROOT, make_agent, random_frames


def example(page, number):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[number]


@pytest.fixture(scope="module", params=["fast", "lstm", "textbook"])
def agent(request):
    return make_agent(request.param)


@pytest.mark.slow
def test_a_loop_of_ones_own_plays_evals_games(agent):
    env, scores, lengths = agent.make_env(max_steps=180), [], []
    for seed in (3, None):
        (observation, _), over, rewards = env.reset(seed=seed), False, []
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            rewards.append(reward)
            over = terminated or truncated
        scores.append(sum(rewards))
        lengths.append(len(rewards))
    expected = breakout.evaluate(agent, episodes=2, seed=3, max_steps=180)
    assert (scores, lengths) == (expected.scores, expected.lengths)


def test_act_carries_the_lstms_state_and_reward_until_reset():
    agent, frames, seen = make_agent("lstm"), random_frames(3), []
    outputs = agent.outputs
    agent.outputs = lambda states: seen.append(states) or outputs(states)
    action = agent.act(frames[0])
    agent.act(frames[1], reward=4)
    agent.reset()
    agent.act(frames[2])
    assert not any(seen[step][name].any() for step in (0, 2) for name in agent.blank_memory(1))
    expected = {"observations": frames[1:2], "last_action": np.eye(4)[[action]], "last_reward": 1}
    np.testing.assert_equal(seen[1], expected | outputs(seen[0]).extra)


def test_the_environment_follows_gymnasiums_rules(finished_run):
    check_env(breakout.load_agent(finished_run).make_env(), skip_render_check=True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x / 255, "from 0 to 1. .* 0 to 255"),
        (lambda x: (x - 128.0) / 64, "from -2 to"),
        (lambda x: x.astype(int) * 2, "to 510"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x > 9, "array of bool"),
        (lambda x: np.moveaxis(x, -3, -1), r"84, 84, 4\).*4, 84, 84\).*moveaxis"),
        (lambda x: x[..., :80], r"80\).*make_env"),
        (lambda x: (x, {}), r"tuple.*\(observation, info\)"),
    ],
)
def test_wrong_frames_are_refused(agent, spoil, message):
    frames = random_frames(2)
    for call, given in ((agent.decide, frames), (agent.act, frames[0])):
        with pytest.raises(breakout.InputError, match=message):
            call(spoil(given))


def test_one_observation_and_a_batch_are_not_confused(agent):
    for call, given, message in (
        (agent.decide, [random_frames(1)[0]], "use act"),
        (agent.act, [random_frames(2)], "use decide"),
    ):
        with pytest.raises(breakout.InputError, match=message):
            call(*given)


def test_other_types_that_hold_0_to_255_read_the_same(agent):
    for frames in (random_frames(2), 0 * random_frames(2)):
        for same in (np.float32(frames), np.float64(frames), np.int64(frames), frames.tolist()):
            np.testing.assert_equal(agent.decide(same), agent.decide(frames))


@pytest.mark.slow
def test_the_docs_loop_and_tflite_export_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"breakout": breakout}
    exec(example("api.md", 1), names)
    assert names["score"] == breakout.evaluate(names["agent"], episodes=1, max_steps=300).mean > 0
    exec(example("api.md", 2), names)
    ours = names["agent"].decide(names["observation"][None])
    assert names["value"][:, 0] == pytest.approx(ours.values, abs=1e-3)
    assert np.diff(names["logits"]) == pytest.approx(np.diff(ours.log_policy), abs=1e-3)
