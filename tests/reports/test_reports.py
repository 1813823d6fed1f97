import csv
import importlib
import json
import sys
from types import SimpleNamespace

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from breakout import Progress, Settings
from breakout.reports.console import Console
from tests.helpers import scalars, summary


def test_tensorboard_has_the_usual_tags_the_settings_and_the_graph(finished_run):
    train = ["entropy", "entropy_loss", "explained_variance", "gradient_norm", "policy_lag"]
    train += [
        "lock_wait",
        "learning_rate",
        "policy_loss",
        "value_loss",
        "clip_fraction",
        "approx_kl",
    ]
    tags = {"rollout/ep_rew_mean", "rollout/ep_len_mean", "time/fps", "eval/mean_reward"}
    points = scalars(finished_run)
    assert tags | {f"train/{name}" for name in train} <= set(points)
    final = summary(finished_run)
    assert points["rollout/ep_rew_mean"][-1] == pytest.approx(
        (final["steps"], final["mean_score_100"])
    )
    events = EventAccumulator(str(finished_run)).Reload()
    assert "Conv2D" in {node.op for node in events.Graph().node}
    assert b"t_max = 8" in events.Tensors("settings")[0].tensor_proto.string_val[0]


def test_the_monitor_file_has_stable_baselines_layout(finished_run):
    first, *lines = (finished_run / "monitor.csv").read_text().splitlines()
    assert first[0] == "#"
    assert json.loads(first[1:])["t_start"] > 0
    rows = list(csv.DictReader(lines))
    assert list(rows[0])[:4] == ["r", "l", "t", "step"]
    assert len(rows) == summary(finished_run)["episodes"]


def test_a_long_run_says_once_how_long_it_will_take(capsys):
    console = Console()
    for seconds in (1, 19, 22, 50):
        console.on_progress(Progress(9, seconds, 9, 1, 9, 650 + seconds, 0, 30_000, 0, {}))
    console.close()
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "budget" in line]
    assert line.startswith("At 672 steps a second, the budget takes about 8.3 hours")


@pytest.mark.parametrize("terminal", [True, False])
def test_the_console_fits_80_columns_and_is_plain_when_piped(terminal, monkeypatch, capsys):
    importlib.import_module("ipykernel")  # Having it loaded does not make a notebook.
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "80", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    console = Console()
    console.on_start(Settings())
    console.on_progress(Progress(12_345_678, 99, 9, 412.3, 9, 12_345, 0.5, 40_000, 0, {}))
    console.close()
    out = capsys.readouterr().out
    assert "50%  12,345,678 steps  12,345/s  11:06:40 left  mean score 412.3" in out
    assert ("\x1b[" in out) == terminal


def test_the_console_needs_only_write_and_flush_of_stdout(monkeypatch):
    written = []
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=written.append, flush=lambda: None))
    Console().on_note("hello")
    assert "".join(written) == "hello\n"
