"""What a released version stored must open, whole, in every later one."""

import json
import shutil
import tomllib

import ale_py
import numpy as np
import pytest
import skimage
from scipy.special import log_softmax

import breakout
from breakout.runtime import keras, tf
from breakout.storage.checkpoint import read_newest
from breakout.storage.config_file import read_config
from breakout.storage.csv_files import read_log
from breakout.storage.sweep_folder import read_seeds
from breakout.training.build_learner import OPTIMIZERS
from tests.helpers import DATA, monitor, random_frames, random_states, scalars, summary

SAMPLE = DATA / "format_1"


def assert_keeps_rows(folder, rows):
    kept = monitor(folder)[: len(rows)]
    means = [row.pop("mean") for row in kept]
    assert kept == rows
    assert means == pytest.approx(
        [np.mean([x["r"] for x in rows[: i + 1]]) for i in range(len(rows))]
    )


def test_each_file_opens_with_its_content():
    settings, stored = breakout.Settings(**read_config(SAMPLE / "config.toml")), summary(SAMPLE)
    assert (settings.game, settings.steps, settings.t_max) == ("toy_match", 128, 8)
    checkpoint = read_newest(SAMPLE / "checkpoints", pytest.fail)
    assert checkpoint.state.steps == stored["steps"] == 128
    assert checkpoint.state.recent_scores == [row["r"] for row in monitor(SAMPLE)]
    assert checkpoint.optimizer_state["0/count"] == 16
    assert read_log(SAMPLE / "evaluations.csv")[1][-1]["mean"] == stored["best_score"]
    values = breakout.load_agent(SAMPLE).decide(random_frames(2)).values
    assert values == pytest.approx(
        json.loads((SAMPLE / "expected_values.json").read_text()), rel=1e-3
    )


@pytest.mark.slow
def test_the_run_resumes_and_keeps_what_it_had(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    breakout.resume(folder, steps=192, verbose=False)
    assert set(summary(folder)) >= set(summary(SAMPLE))
    assert_keeps_rows(folder, monitor(SAMPLE))
    assert set(scalars(folder)["time/fps"]) > set(scalars(SAMPLE)["time/fps"])


def starting_with_fire(*arguments, **options):
    return ale_py.AtariVectorEnv(*arguments, **options | {"use_fire_reset": True})


class AdamOfFormat1(keras.optimizers.Adam):
    """It added epsilon after the bias correction. With it, a resumed run must repeat exactly."""

    def update_step(self, gradient, weight, rate):
        self.epsilon = 1e-5 * tf.sqrt(1 - self.beta_2 ** tf.cast(self.iterations + 1, tf.float32))
        super().update_step(gradient, weight, rate)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "lstm", "paper", "textbook"])
def test_each_preset_answers_and_trains_on_as_it_did(preset, tmp_path, monkeypatch):
    def exactly_as_then(_, previous, current):  # Today's frames may be a grey level away.
        grey = skimage.color.rgb2gray(np.maximum(previous, current))
        small = skimage.transform.resize(grey, (84, 84), mode="constant", anti_aliasing=False)
        return np.uint8(small * 255)

    monkeypatch.setattr("breakout.games.textbook.FramePreparer.prepare", exactly_as_then)
    monkeypatch.setitem(OPTIMIZERS, "adam", AdamOfFormat1)
    monkeypatch.setattr("breakout.games.atari.AtariVectorEnv", starting_with_fire)
    # These runs never used bfloat16, so they must not on a CPU that has it. Any CPU can pretend.
    monkeypatch.setattr("breakout.speed.precision.cpu_flags", lambda: {"avx512_bf16"})
    folder = shutil.copytree(DATA / "format_1_presets" / preset, tmp_path / "run")
    expected = json.loads((DATA / "format_1_presets/expected.json").read_text())[preset]
    agent = breakout.load_agent(folder)
    decision = agent.outputs(random_states(agent, 2))
    np.testing.assert_allclose(
        log_softmax(decision.policy.logits, 1), expected["log_policy"], atol=1e-4
    )
    np.testing.assert_allclose(decision.values, expected["values"], atol=1e-4)

    (folder / "model.keras").unlink()  # The checkpoint alone must do.
    assert breakout.resume(folder, steps=320, verbose=False).progress.steps == expected["steps"]
    before, after = agent.get_weights(), read_newest(folder / "checkpoints", pytest.fail).weights
    for name, change in expected["change"].items():
        ours = (after[name] - before[name]).ravel()[:4]
        np.testing.assert_allclose(ours, change, atol=0.01 * np.abs(change).max())


@pytest.mark.slow
def test_an_agent_is_made_from_a_spec_and_weights(shipped, finished_run):
    for agent in (shipped, breakout.load_agent(finished_run)):
        twin = breakout.Agent(agent.spec, agent.get_weights())
        np.testing.assert_equal(twin.decide(random_frames(2)), agent.decide(random_frames(2)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("own_network", random_frames(2)),
        ("seeds/seed-0", np.random.default_rng(0).normal(0, 0.1, (2, 4))),
    ],
)
def test_format_2_answers_as_it_did_and_resumes(name, frames, tmp_path):
    sample = shutil.copytree(DATA / "format_2", tmp_path / "sample")
    expected = json.loads((sample / "expected_values.json").read_text())[name]
    values = breakout.load_agent(sample / name).decide(frames).values
    np.testing.assert_allclose(values, expected, atol=1e-4)

    top, games = sample / name.partition("/")[0], monitor(sample / name)
    breakout.resume(top, steps=352, verbose=False)
    assert_keeps_rows(sample / name, games)
    checkpoints = [read_newest(path, pytest.fail) for path in top.rglob("checkpoints")]
    assert len(checkpoints) == (2 if "seed" in name else 1)
    # Four updates for each rollout of 16 steps, the stored ones included.
    assert {(c.state.steps, int(c.optimizer_state["0/count"])) for c in checkpoints} == {(352, 88)}


@pytest.mark.parametrize("path", sorted(DATA.rglob("config.toml")), ids=lambda p: p.parent.name)
def test_every_stored_config_file_opens_with_its_values(path):
    stored, settings = tomllib.loads(path.read_text()), breakout.Settings(**read_config(path))
    without_effect = {"eval_episodes"} if stored["eval_every"] == 0 else set()
    for name in stored.keys() - {"format_version", "clip_frames"} - without_effect:
        assert getattr(settings, name) == stored[name], name


@pytest.mark.parametrize("name", ["format_2/seeds", "format_3"])
def test_seeds_that_have_not_begun_keep_their_settings(name):
    stored = json.loads((DATA / name / "seeds.json").read_text())["settings"]
    settings = breakout.Settings(**read_seeds(DATA / name)[1])
    assert all(getattr(settings, k) == v for k, v in stored.items() if k != "clip_frames")


def test_settings_that_are_gone_become_the_nearest_of_today(tmp_path):
    text = (DATA / "format_3/config.toml").read_text()
    (tmp_path / "a2c.toml").write_text(text.replace('"fast"', '"a2c"'))
    assert breakout.Settings(**read_config(tmp_path / "a2c.toml")).lookahead is False
    (tmp_path / "mine.toml").write_text('optimizer = "kingma_adam"\nclip_frames = true')
    assert read_config(tmp_path / "mine.toml") == {"optimizer": "adam"}


@pytest.mark.parametrize("version", ["", "format_version = 1", "format_version = 2"])
def test_a_hand_written_file_takes_todays_defaults(version, tmp_path):
    (tmp_path / "mine.toml").write_text(f'{version}\npreset = "fast"\nt_max = 8\n')
    assert breakout.Settings(**read_config(tmp_path / "mine.toml")) == breakout.Settings(t_max=8)


@pytest.mark.slow
def test_format_4_answers_as_it_did_and_resumes(tmp_path):
    sweep = shutil.copytree(DATA / "format_4", tmp_path / "sweep")
    first, expected = sweep / "t_max=8/seed-0", json.loads((sweep / "expected.json").read_text())
    agent, games = breakout.load_agent(first), monitor(first)
    assert agent.act([0.6, 0.8, 1], greedy=True) == pytest.approx(expected, abs=1e-5)
    assert agent.spec.game.env_kwargs == {"g": 5}
    assert len(breakout.resume(sweep, steps=200, verbose=False)) == 2
    assert monitor(first)[: len(games)] == games
    assert [row["differs_in"] for row in breakout.compare(sweep).rows] == [
        {"t_max": t} for t in (8, 4)
    ]


def test_format_5_answers_as_it_did_and_resumes_with_its_history(tmp_path):
    run = shutil.copytree(DATA / "format_5", tmp_path / "run")
    agent, expected = breakout.load_agent(run), json.loads((run / "expected.json").read_text())
    policy = agent.decide(np.float32([[0.6, 0.8, 1]])).policy
    assert np.ravel(policy) == pytest.approx(expected, abs=1e-5)
    assert agent.spec.game.one_copy
    assert breakout.resume(run, steps=320, verbose=False).progress.steps == 320
    assert summary(run)["earlier_settings"] == {"steps": [192, 256], "discount": [0.997]}
