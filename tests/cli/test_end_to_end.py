import json
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

import breakout
from breakout.cli import main
from breakout.cli.doctor import read_pins
from breakout.storage.config_file import read_config
from tests.helpers import ROOT, random_frames, run, summary, with_modules
from tests.playback.test_video import decode

PLAIN_KERAS = """
import importlib.util, sys
import keras, numpy as np
assert importlib.util.find_spec("breakout") is None
frames = np.random.default_rng(0).integers(0, 256, (2, 4, 84, 84), np.uint8)
logits, value = keras.models.load_model(sys.argv[1], safe_mode=True)(frames)
print(value.numpy()[:, 0].tolist())
"""


@pytest.mark.slow
def test_train_open_with_plain_keras_evaluate_and_record(tmp_path, capsys):
    flags = ["--game", "BreakoutNoFrameskip-v4", "--threads", "2", "--envs-per-thread", "4"]
    done = run(
        *flags, "--steps", "2e3", "--eval-episodes", "1", "--idle-steps", "100", cwd=tmp_path
    )
    assert (done.returncode, done.stderr) == (0, ""), "no start-up noise"
    assert "Game: breakout, sticky actions off" in done.stdout
    for file in re.search(r"Loss: (.*)\. Returns: (.*)\. Optimizer: (.*)\.", done.stdout).groups():
        assert "variants" in (ROOT / file).resolve(strict=True).parts
    assert " play " in done.stdout.splitlines()[-1]
    (folder,) = (tmp_path / "runs").iterdir()
    assert 2000 <= summary(folder)["steps"] <= 2000 + 2 * 80
    assert summary(folder)["episodes"] > 0
    assert breakout.Settings(**read_config(folder / "config.toml")).envs_per_thread == 4

    command = [
        sys.executable,
        "-I",
        "-c",
        "import sys; sys.modules['breakout'] = None\n" + PLAIN_KERAS,
    ]
    plain = subprocess.run([*command, folder / "model.keras"], capture_output=True, text=True)
    assert plain.returncode == 0, plain.stderr
    ours = breakout.load_agent(folder).decide(random_frames(2)).values
    assert json.loads(plain.stdout) == pytest.approx(ours, rel=1e-3, abs=1e-3)

    assert main(["eval", str(folder), "--episodes", "2", "--max-steps", "50", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (len(result["scores"]), result["truncated"]) == (2, 2)
    assert {"mean", "median", "max", "protocol", "confidence_interval"} <= set(result)
    assert main(["play", str(folder), "--max-steps", "9", "--video", str(tmp_path / "a.mp4")]) == 0
    assert len(decode(tmp_path / "a.mp4")[0]) == 9
    assert main(["play", str(folder), "--max-steps", "3"]) == 0


@pytest.mark.slow
def test_the_wheel_works_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site" / "breakout" / "requirements.txt").exists()
    command = [sys.executable, "-m", "breakout", "play", "--max-steps=5", "--video=a.gif"]
    env = with_modules(tmp_path / "site")
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert str(tmp_path / "site") in done.stdout
    for words in ("--game=CartPole-v1 --steps=2k --run-dir=run", "plot --published"):
        subprocess.run([*command[:3], *words.split()], cwd=tmp_path, env=env, check=True)
    assert summary(tmp_path / "run")["trained_with"][0]["commit"] is None
    assert (tmp_path / "curves.png").exists()


@pytest.mark.parametrize("has_pygame", [True, False])
def test_doctor(capsys, monkeypatch, has_pygame):
    if not has_pygame:
        monkeypatch.setitem(sys.modules, "pygame", None)
        monkeypatch.delitem(sys.modules, "breakout.playback.window", raising=False)
    assert main(["doctor"]) == 0
    printed = capsys.readouterr().out
    assert "real steps" in printed
    assert ("without pygame" in printed) != has_pygame


def test_the_declared_and_pinned_versions_agree():
    from packaging.requirements import Requirement

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared, pins = [Requirement(line) for line in project["dependencies"]], read_pins()
    assert all(pins[r.name] in r.specifier for r in declared)
    for_tests = (ROOT / "tests" / "requirements.txt").read_text()
    assert all(f"{name}=={version}" in for_tests for name, version in pins.items())


@pytest.mark.slow
def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(example, names)
    assert names["result"].progress.fraction_done < 1, "the callback stops the run"
    assert names["evaluation"].mean > 8
    assert decode(tmp_path / "game.mp4")[0]
