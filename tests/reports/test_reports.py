import csv
import importlib
import json
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from breakout import InputError, Progress, plot
from breakout.cli import main
from breakout.reports.console import Console
from breakout.reports.groups import read_curve
from breakout.storage.csv_files import read_log
from tests.helpers import scalars, summary


def test_tensorboard_has_the_usual_tags_the_settings_and_the_graph(finished_run):
    train = ["entropy", "entropy_loss", "explained_variance", "gradient_norm", "policy_lag"]
    train += ["lock_wait", "learning_rate", "policy_loss", "value_loss"]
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


@given(start=st.integers(0, 300), junk=st.binary(max_size=20))
def test_a_damaged_table_is_read_or_refused_cleanly(finished_run, tmp_path, start, junk):
    content = (finished_run / "monitor.csv").read_bytes()
    (tmp_path / "monitor.csv").write_bytes(content[:start] + junk + content[start + 5 :])
    try:
        rows = read_log(tmp_path / "monitor.csv")[1]
    except InputError:
        return
    assert rows[-1] == read_log(finished_run / "monitor.csv")[1][-1]


def write_run(folder, score, config):
    folder.mkdir()
    (folder / "config.toml").write_text(f'game = "breakout"\npreset = "fast"\n{config}')
    rows = "".join(f"{score},10,{i},{i * 1000},0\n" for i in range(1, 5))
    (folder / "monitor.csv").write_text(f'#{{"format_version": 1}}\nr,l,t,step,truncated\n{rows}9,')
    return folder


def test_seeds_of_one_setting_are_a_mean_with_a_band(tmp_path):
    runs = {"a": (10, "t_max=5\nseed=1"), "b": (30, "t_max=5\nseed=2"), "c": (7, "t_max=9")}
    (axes,) = plot([write_run(tmp_path / name, *run) for name, run in runs.items()]).axes
    lines = {line.get_label(): set(line.get_ydata()) for line in axes.lines}
    assert lines["breakout fast, t_max=5, 2 seeds"] == {20}
    assert lines["breakout fast, t_max=9"] == {7}
    assert (lines["human (30.5)"], lines["random (1.7)"]) == ({30.5}, {1.7})
    (band,) = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {10, 30}


def test_plotting_a_real_run(finished_run, tmp_path):
    assert main(["plot", str(finished_run), "--x", "time", "--out", str(tmp_path / "a.png")]) == 0
    assert Image.open(tmp_path / "a.png").width > 600
    assert read_curve(finished_run).scores[-1] == pytest.approx(
        summary(finished_run)["mean_score_100"]
    )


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
