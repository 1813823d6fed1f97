"""Changing the algorithm: from a file of one's own, and by editing the package."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import breakout
from breakout import InputError
from breakout.cli import main
from breakout.runtime import tf
from breakout.storage.checkpoint import read_checkpoint
from examples import homework
from tests.helpers import ROOT, TOY_FLAGS, scalars, summary, train_toy


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_the_homework_trains_its_head_and_the_run_outlives_its_file(preset, tmp_path, capsys):
    source, run = shutil.copy(ROOT / "examples/homework.py", tmp_path), tmp_path / "run"
    code = [f"--{name}={source}:{name}" for name in ("loss", "returns", "network")]
    flags = ["--game=CartPole-v1", "--steps=3000", f"--preset={preset}", "--eval-every=0"]
    assert main([*flags, *code, f"--run-dir={run}"]) == 0
    first, *_, last = (read_checkpoint(path) for path in sorted(run.glob("checkpoints/*")))
    assert (first.weights["reward_kernel"] != last.weights["reward_kernel"]).all()
    assert scalars(run)["train/reward_loss"]

    assert main(["resume", str(run), "--steps=4000"]) == 2
    assert "--loss " in capsys.readouterr().err
    assert main(["resume", str(run), "--steps=4000", f"--loss={source}:network", code[1]]) == 2
    assert main(["resume", str(run), "--steps=4000", *code[:2]]) == 0
    assert summary(run)["steps"] >= 4000

    (tmp_path / "homework.py").unlink()
    for command in (["eval"], ["compare"], ["play", f"--video={tmp_path}/a.gif", "--max-steps=3"]):
        assert main([*command, str(run)]) == 0


@pytest.mark.slow
def test_the_homework_learns(tmp_path):
    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 100

    code = {"network": homework.network, "loss": homework.loss, "returns": homework.returns}
    result = breakout.train(
        game="CartPole-v1", run_dir=tmp_path, callback=not_good, steps=300_000, **code
    )
    assert result.progress.mean_score_100 > 90


@pytest.mark.slow
def test_a_loss_gets_the_estimators_returns_and_the_settings_that_it_names(tmp_path):
    def loss(outputs, batch, entropy_weight):
        terms = {"returns": tf.reduce_mean(batch.returns), "weight": entropy_weight}
        terms["off_by"] = tf.reduce_max(abs(batch.returns - outputs.values - batch.advantages))
        return 0 * tf.reduce_sum(outputs.values), terms

    def returns(rollout, discount):
        assert rollout.observations.shape[:2] == rollout.values.shape == rollout.ended.shape
        return np.full(rollout.rewards.shape, 10 * discount)

    settings = {"discount": 0.5, "entropy_weight": 0.25, "bfloat16": False}
    train_toy(tmp_path, loss=loss, returns=returns, steps=64, **settings)
    logged = {name: points[-1][1] for name, points in scalars(tmp_path).items()}
    assert (logged["train/returns"], logged["train/weight"]) == (5, 0.25)
    assert logged["train/off_by"] < 1e-4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": lambda outputs, batch: outputs.values}, "must return `total"),
        ({"loss": lambda outputs, batch: (outputs.values, {})}, "each one number"),
        ({"loss": lambda outputs, batch: outputs.extra["absent"]}, "KeyError.*test_homework.py"),
        ({"loss": lambda outputs, batch: (tf.constant(1.0), {})}, "depend on the network"),
        ({"loss": lambda outputs, batch: 0, "value_weight": 2}, "value_weight would have no"),
        ({"returns": lambda rollout, discount: rollout.values[0]}, r"must be \(8, 4\), not"),
        ({"returns": lambda rollout: 0}, "returns failed: TypeError"),
        ({"returns": homework.returns, "gae_lambda": 0.5}, "gae_lambda would have no effect"),
    ],
)
def test_a_mistake_is_named_before_training(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train_toy(tmp_path, normalise=False, steps=1, **settings)
    assert not (tmp_path / "config.toml").exists()


NEW_LOSS = """

def mine_loss(outputs, batch, guess_weight):
    guess = tf.reduce_mean(tf.square(outputs.extra["guess"][:, 0] - batch.rewards))
    return guess_weight * guess, {"guess": guess}
"""


@pytest.mark.slow
def test_the_edits_that_contributing_lists_work_and_unedited_code_reads_the_run(tmp_path):
    package = shutil.copytree(ROOT / "breakout", tmp_path / "breakout")

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new))

    edit("a3c/network.py", 'name="hidden")(x)', 'name="hidden")(x), {"guess": layers.Dense(1)(x)}')
    edit("a3c/loss.py", '"value_loss": value}\n', '"value_loss": value}\n' + NEW_LOSS)
    new_setting = '    guess_weight: float = _setting(Number(0), "Mine.", 1.0)\n'
    edit("settings/settings.py", "    reduction: str", f"{new_setting}    reduction: str")
    edit("settings/settings.py", 'Function("paper",', 'Function("mine", "paper",')
    edit("training/build_learner.py", "Result, paper_loss", "Result, mine_loss, paper_loss")
    edit(
        "training/build_learner.py", '"paper": paper_loss', '"mine": mine_loss, "paper": paper_loss'
    )
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copy(ROOT / "requirements.txt", tmp_path)
    flags = [*TOY_FLAGS, "--steps=200", "--loss=mine", "--guess-weight=2", "--run-dir=run"]
    subprocess.run([sys.executable, "-m", "breakout", *flags], cwd=tmp_path, check=True)

    assert scalars(tmp_path / "run")["train/guess"]
    assert breakout.evaluate(tmp_path / "run", episodes=1).lengths == [10]
    assert breakout.compare(tmp_path / "run").rows[0]["seeds"] == 1
    assert breakout.plot(tmp_path / "run").axes[0].lines
