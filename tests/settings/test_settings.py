import dataclasses
import os
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breakout import InputError, Settings, train
from breakout.settings.presets import PRESETS
from breakout.settings.settings import overlay
from breakout.storage.config_file import format_config, read_config
from breakout.training.progress import scheduled_rate
from tests.helpers import ROOT

NAMES = list(Settings().as_dict())
ANYTHING = st.one_of(
    st.integers(-5, 300), st.integers(), st.floats(), st.floats(0, 1), st.booleans(),
    st.text(max_size=8), st.lists(st.floats(), max_size=3),
    st.sampled_from([*PRESETS, "1e999999999"]),
)  # fmt: skip


@pytest.mark.slow
@given(st.dictionaries(st.sampled_from(NAMES), ANYTHING, max_size=2))
def test_any_settings_are_refused_in_one_line_or_survive_a_file(tmp_path, given_settings):
    try:
        settings = Settings(**given_settings)
    except InputError as error:
        message = str(error)
    else:
        (tmp_path / "config.toml").write_text(format_config(settings), encoding="utf-8")
        assert Settings(**read_config(tmp_path / "config.toml")) == settings
        return
    assert "\n" not in message


@given(content=st.binary(max_size=40) | st.text('stepsmin=[]1.e"\n ', max_size=20).map(str.encode))
def test_any_file_is_read_or_refused_cleanly(tmp_path, content):
    (tmp_path / "config.toml").write_bytes(content)
    try:
        table = Settings(**read_config(tmp_path / "config.toml")).chosen
    except InputError:
        return
    assert set(table) <= set(NAMES)


@pytest.mark.parametrize(
    "written", ["1e6", "1M", "1m", "1_000_000", "1,000,000", "1000k", 1e6, np.int64(10**6)]
)
def test_counts_as_people_write_them(written):
    assert Settings(steps=written).steps == 1_000_000


@pytest.mark.parametrize("written", ["1,5M", "1.5", "nan", "inf", "", "M", -1, 0, True])
def test_what_is_not_a_count(written):
    with pytest.raises(InputError, match="steps must be a whole number"):
        Settings(steps=written)


def test_a_file_from_a_windows_editor_under_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "내 설정.toml").write_bytes(b'\xef\xbb\xbfsteps = "5M"\r\ngame = "Pong"\r\n')
    settings = Settings(**read_config("~/내 설정.toml"))
    assert (settings.steps, settings.game) == (5_000_000, "pong")


def test_the_paper_preset():
    paper = Settings(preset="paper")
    assert (paper.threads, paper.envs_per_thread, paper.t_max, paper.minibatches) == (16, 1, 5, 1)
    assert (paper.gae_lambda, paper.max_gradient_norm, paper.life_terminal) == (1, 40, True)
    assert (paper.steps, paper.optimizer, paper.entropy_weight) == (80_000_000, "rmsprop", 0.01)
    assert [scheduled_rate(paper, f) for f in (0, 0.5, 1)] == [7e-4, 3.5e-4, 0]
    assert [scheduled_rate(Settings(), f) for f in (0, 0.25, 1)] == [7e-4, 3.5e-4, 0]
    assert scheduled_rate(Settings(preset="textbook"), 0.9) == 2.5e-4


def test_one_budget_replaces_the_other():
    assert Settings(minutes=5).steps is None
    assert overlay({"steps": 9, "seed": 1}, {"minutes": 5, "seed": None}) == {
        "minutes": 5,
        "seed": 1,
    }


def test_the_seed_draws_the_rate_log_uniformly():
    def rate(seed):
        return Settings(learning_rate_range=(1e-4, 1e-2), seed=seed).initial_rate

    exponents = np.log10([rate(seed) for seed in range(200)])
    assert rate(3) == rate(3)
    assert -4 <= exponents.min() < exponents.max() <= -2
    assert np.median(exponents) == pytest.approx(-3, abs=0.2)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_threads_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert Settings().threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("first", "changes"),
    [
        ({}, {"preset": "paper"}),
        ({}, {"game": "CartPole-v1"}),
        ({}, {"preset": "paper", "t_max": 20}),  # The same value as was filled in.
        ({"t_max": 20, "seed": 4}, {"preset": "paper"}),
        ({"steps": 3}, {"minutes": 1}),
        ({"game": "Pong-v5"}, {"threads": 9}),
    ],
)
def test_replacing_equals_giving_the_choices_at_once(first, changes):
    assert dataclasses.replace(Settings(**first), **changes) == Settings(**first, **changes)


def test_replacing_can_take_a_choice_back():
    assert dataclasses.replace(Settings(t_max=3), t_max=None) == Settings()


@pytest.mark.slow
def test_train_fills_in_for_the_game_that_it_is_given(tmp_path):
    train(Settings(threads=1), game="CartPole-v1", run_dir=tmp_path, callback=lambda _: False)
    stored = Settings(**read_config(tmp_path / "config.toml"))
    assert stored == Settings(threads=1, game="CartPole-v1")
    assert (stored.steps, stored.reward_clip, stored.bfloat16) == (1_000_000, False, False)


@pytest.mark.parametrize(
    "choices",
    [
        {"preset": "paper", "lookahead": True},
        {"preset": "a2c", "lookahead": True},
        {"optimizer": "rmsprop", "lookahead": True},
        {"game": "CartPole-v1", "life_terminal": False},
        {"init_from": "model.keras", "initializer": "orthogonal"},
        {"eval_every": 0, "eval_episodes": 3},
    ],
)
def test_a_setting_with_no_effect_is_refused(choices):
    with pytest.raises(InputError, match=f"^{list(choices)[-1]} would have no effect"):
        Settings(**choices)


@pytest.mark.slow
@pytest.mark.parametrize("flag", [{"optimizer": "rmsprop"}, {"loss": "paper"}])
def test_a_flag_wins_over_a_runs_file_even_where_it_leaves_a_setting_unused(flag, tmp_path):
    (tmp_path / "a.toml").write_text(format_config(Settings(game="CartPole-v1", eval_every=0)))
    result = train(config=tmp_path / "a.toml", steps=1, run_dir=tmp_path / "run", **flag)
    assert read_config(result.run_dir / "config.toml").items() >= flag.items()


def test_replacing_does_not_depend_on_the_order_of_keywords():
    assert Settings(chosen={"t_max": 3, "seed": 1}, seed=2) == Settings(t_max=3, seed=2)


@pytest.mark.parametrize(
    "text",
    [
        "is_slippery:False,map_name:8x8,desc:('SF','FG'),g:1e-3",
        '{"is_slippery": false, "map_name": "8x8", "desc": ["SF", "FG"], "g": 0.001}',
        "{is_slippery: false, map_name: 8x8, desc: ['SF', 'FG'], g: 0.001}",  # As cmd leaves it.
    ],
)
def test_env_kwargs_as_people_write_them(text):
    expected = {"is_slippery": False, "map_name": "8x8", "desc": ["SF", "FG"], "g": 0.001}
    assert Settings(env_kwargs=text).env_kwargs == expected


@pytest.mark.parametrize("text", ["a:1 b:2", "a:[SF,FG]", "a:", "a", "3", '{"a": 1'])
def test_unclear_env_kwargs_are_refused(text):
    with pytest.raises(InputError, match="must be like"):
        Settings(env_kwargs=text)


def test_tiny_batches_are_not_standardised():
    tiny = {"game": "CartPole-v1", "envs_per_thread": 1, "t_max": 5}
    assert Settings(game="CartPole-v1").standardise_advantages
    assert not Settings(**tiny).standardise_advantages
    with pytest.raises(InputError, match="every advantage 0"):
        Settings(standardise_advantages=True, **tiny)


def test_only_the_files_that_build_test_for_a_variant():
    readers = [
        x.name
        for x in (ROOT / "breakout").rglob("*.py")
        if re.search(r"\.variants\b(?!\.| import)", x.read_text("utf-8"))
    ]
    assert sorted(readers) == ["build_agent.py", "build_learner.py"]
