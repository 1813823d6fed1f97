import json
import re
import sys

import numpy as np
import pytest

import breakout
from breakout.cli import main
from breakout.games.batch import Games, Limits
from breakout.games.spec import numbered_game
from breakout.playback.player import pictures
from breakout.reports.scores import confidence_interval
from breakout.settings.rules import Rules
from breakout.storage.csv_files import read_log
from breakout.storage.keras_file import read_description
from tests.helpers import ROOT, make_agent, make_spec, scalars, summary, train_toy


def test_the_confidence_interval_is_students():
    assert confidence_interval([1, 2, 3, 4, 5]) == pytest.approx((1.0368, 4.9632), abs=1e-3)
    assert confidence_interval([3]) is None


def test_more_games_than_are_played_at_once_are_all_counted(finished_run):
    result = breakout.evaluate(finished_run, episodes=37)
    assert result.lengths == [10] * 37
    assert (result.mean, result.max) == (pytest.approx(np.mean(result.scores)), max(result.scores))
    assert result.median == np.median(result.scores)


def test_a_game_that_fails_stops_the_others(finished_run, monkeypatch):
    begun = []

    def deal(seed, number, picks_best):
        begun.append(number)
        if number == 1:
            raise ValueError("game 1")
        return numbered_game(seed, number, picks_best)

    monkeypatch.setattr("breakout.playback.evaluation.numbered_game", deal)
    with pytest.raises(breakout.RunError, match="game 1"):
        breakout.evaluate(finished_run, episodes=100_000)
    assert len(begun) < 50_000  # One thread's share.


@pytest.mark.slow
def test_the_shipped_agent_plays_well_and_a_seed_names_a_game(shipped):
    result = breakout.evaluate(shipped, episodes=3, seed=4, max_steps=400)
    assert result.mean > 7  # Chance gets under 2 in a whole game.
    assert "sampled actions" in result.protocol
    played = []
    for _ in pictures(shipped, Rules(1, seed=4, max_steps=400), plain=True, on_game=played.append):
        pass
    assert played[0].score == result.scores[0]


@pytest.mark.slow
def test_the_shipped_textbook_agent_follows_the_ball():
    agent = breakout.load_agent(ROOT / "models/textbook.keras")
    assert agent.spec.preset == "textbook"
    result = breakout.evaluate(agent, episodes=3, seed=4, max_steps=800)
    assert result.mean > 15  # Waiting in a corner gets about 8.


def test_an_agent_that_never_serves_is_cut_off():
    agent = make_agent()
    agent.set_weights({"policy_bias": np.float32([99, 0, 0, 0])})
    result = breakout.evaluate(agent, episodes=1, idle_steps=100)
    assert result.truncated == 1
    assert result.lengths[0] < 250
    assert "100 with no reward and no lost life" in result.protocol
    unlimited = breakout.evaluate(agent, episodes=1, idle_steps=0, max_steps=300)
    assert (unlimited.truncated, unlimited.lengths) == (1, [300])
    assert "no reward" not in unlimited.protocol


@pytest.mark.slow
def test_a_model_is_played_on_the_frames_of_its_training(tmp_path):
    settings = {"preset": "paper", "game": "ALE/Pong-v5", "crop": True, "envs_per_thread": 1}
    train_toy(tmp_path, steps=1, threads=1, **settings)
    agent = breakout.load_agent(tmp_path)
    env, seeds = agent.make_env(render_mode="rgb_array"), np.array([numbered_game(0, 0)[0]])
    training = Games(breakout.Settings(**settings).game_spec, seeds, Limits(999, 0))
    seen, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=(60, 1)):
        np.testing.assert_array_equal(seen, training.observations[0])
        seen, *_ = env.step(action[0])
        training.step(action)
    assert training.spec.sticky == 0.25
    assert Rules(1, sticky=0).game_and_limits(agent.spec.game)[0].sticky == 0


def test_evaluations_in_training_are_logged_and_choose_the_best(finished_run):
    rows = read_log(finished_run / "evaluations.csv")[1]
    assert len(rows) >= 2
    assert rows[-1]["step"] == summary(finished_run)["steps"]
    best = max(row["mean"] for row in rows)
    assert read_description(finished_run / "best.keras").score >= best
    assert (
        read_description(finished_run / "best.keras").score == summary(finished_run)["best_score"]
    )
    assert len(list((finished_run / "milestones").iterdir())) == len(rows)
    for name in ("mean", "median", "max"):
        assert scalars(finished_run)[f"eval/{name}_reward"] == [(r["step"], r[name]) for r in rows]


def test_thirty_textbook_games_have_thirty_different_starts(monkeypatch):
    from breakout.games.textbook import Textbook

    starts = []
    monkeypatch.setattr(Textbook, "_start", lambda _, steps, seed: starts.append(steps))
    monkeypatch.setattr(
        "breakout.games.textbook.AtariVectorEnv", lambda *_, **__: None
    )  # Thirty would take seconds.
    monkeypatch.setattr(Textbook, "observations", np.zeros((1, 4, 84, 84)), raising=False)
    for number in range(30):
        Textbook(make_spec("textbook").game, np.array([numbered_game(7, number)[0]]), False)
    assert sorted(starts) == list(range(1, 31))


def test_games_that_merely_repeat_get_no_interval(shipped):
    rules = {"episodes": 4, "max_steps": 250}
    assert breakout.evaluate(shipped, greedy=True, sticky=0, **rules).confidence_interval is None
    assert breakout.evaluate(shipped, episodes=2, max_steps=2).confidence_interval is None


@pytest.mark.slow
def test_eval_keeps_the_digits_of_small_scores_and_names_the_game_played(tmp_path, capsys):
    settings = {"game": "FrozenLake-v1", "env_kwargs": {"desc": ["SH", "FG"]}, "eval_every": 0}
    breakout.train(steps=1, run_dir=tmp_path, verbose=False, **settings)
    assert main(["eval", str(tmp_path), "--episodes=37", "--game=FrozenLake8x8-v1"]) == 0
    out = capsys.readouterr().out
    assert 'Protocol: FrozenLake8x8-v1 {"desc": ["SH", "FG"]},' in out
    assert re.search(r"Mean 0\.\d{3,} \(95% confidence: 0\.\d{3,} to 0\.\d{3,}\)", out)


@pytest.mark.slow
def test_eval_has_no_idle_rule_and_names_the_limit_that_applied(tmp_path):
    agent = make_agent()
    agent.set_weights({"policy_bias": np.float32([99, 0, 0, 0])})  # It never serves.
    assert breakout.evaluate(agent, episodes=1, max_steps=3010).lengths == [3010]
    assert Rules(1).game_and_limits(agent.spec.game)[1].idle_steps == 3000, "play keeps the rule"
    breakout.train(game="CartPole-v1", steps=1, eval_every=0, run_dir=tmp_path, verbose=False)
    assert "cut off at 500 steps" in breakout.evaluate(tmp_path).protocol
    assert "cut off at 9 steps" in breakout.evaluate(tmp_path, max_steps=9).protocol


@pytest.mark.slow
@pytest.mark.parametrize("game", ["Pendulum-v1", "Taxi-v4", "toy_match"])
def test_a_game_is_the_same_beside_others_and_alone(game, tmp_path):
    settings = {"steps": 1, "threads": 1, "envs_per_thread": 2, "t_max": 4, "eval_every": 0}
    breakout.train(game=game, run_dir=tmp_path, verbose=False, **settings)
    agent, alone = breakout.load_agent(tmp_path), []
    env = agent.make_env(max_steps=12)
    for number in range(35):  # More than are played at once.
        (seen, _), ended = env.reset(seed=None if number else 5), [False]
        alone.append(0)
        while not any(ended):
            seen, reward, *ended, _ = env.step(agent.act(seen))
            alone[-1] += reward
    scores = breakout.evaluate(agent, episodes=35, seed=5, max_steps=12).scores
    assert scores == pytest.approx(alone, rel=1e-3)


@pytest.mark.slow
def test_short_games_are_played_by_the_thousand(tmp_path):
    breakout.train(game="Blackjack-v1", steps=10_000, run_dir=tmp_path, verbose=False)
    first, *_, last = read_log(tmp_path / "evaluations.csv")[1]
    assert first["episodes"] > 1000
    assert last["episodes"] == 5000
    assert last["mean"] == pytest.approx(breakout.evaluate(tmp_path, episodes=9000).mean, abs=0.05)
    assert "5,000" in str(breakout.compare(tmp_path))


@pytest.mark.slow
def test_a_run_of_long_games_ends_with_thirty(tmp_path):
    settings = {"game": "MountainCar-v0", "env_kwargs": "max_episode_steps:600", "steps": 2000}
    breakout.train(run_dir=tmp_path, eval_every=1000, verbose=False, **settings)
    assert [row["episodes"] for row in read_log(tmp_path / "evaluations.csv")[1]] == [10, 30]


def test_eval_counts_its_games_on_a_terminal(finished_run, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["eval", str(finished_run), "--episodes=500", "--json"]) == 0
    out, err = capsys.readouterr()
    assert len(json.loads(out)["scores"]) == 500
    assert "of 500 games have ended" in err
