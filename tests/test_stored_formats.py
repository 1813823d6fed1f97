"""What a released version stored must open, whole, in every later one."""

import json
import shutil

import pytest

import breakout
from breakout.config_file import read_config
from breakout.reports.tables import read_table
from breakout.training.checkpoint import read_newest
from tests.helpers import DATA, monitor, random_frames, scalars, summary

SAMPLE = DATA / "format_1"


def test_each_file_opens_with_its_content():
    settings, stored = breakout.Settings(**read_config(SAMPLE / "config.toml")), summary(SAMPLE)
    assert (settings.game, settings.steps, settings.t_max) == ("toy_match", 128, 8)
    checkpoint = read_newest(SAMPLE / "checkpoints", pytest.fail)
    assert checkpoint.state.steps == stored["steps"] == 128
    assert checkpoint.state.recent_scores == [row["r"] for row in monitor(SAMPLE)]
    assert checkpoint.optimizer_state["0/count"] == 16
    assert read_table(SAMPLE / "evaluations.csv")[1][-1]["mean"] == stored["best_score"]
    values = breakout.load_agent(SAMPLE).decide(random_frames(2)).values
    assert values == pytest.approx(
        json.loads((SAMPLE / "expected_values.json").read_text()), rel=1e-3
    )


def test_the_run_resumes_and_keeps_what_it_had(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    breakout.resume(folder, steps=192, verbose=False)
    assert set(summary(folder)) >= set(summary(SAMPLE))
    assert monitor(folder)[: len(monitor(SAMPLE))] == monitor(SAMPLE)
    assert set(scalars(folder)["time/fps"]) > set(scalars(SAMPLE)["time/fps"])
