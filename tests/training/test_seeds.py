import json
import signal
import subprocess

import numpy as np
import pytest

import breakout
from breakout.cli import main
from tests.helpers import ROOT, monitor, scalars, summary

SMALL = {"game": "CartPole-v1", "steps": 3000, "verbose": False, "threads": 2}


def test_resuming_the_folder_finishes_whichever_seeds_are_unfinished(tmp_path, capsys):
    def stop_in_the_second(progress):
        if (tmp_path / "seed-7").exists():
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as stopped:
        breakout.train(
            seeds=[4, 7, 2], name="mine", run_dir=tmp_path, callback=stop_in_the_second, **SMALL
        )
    assert stopped.value.run_dir == tmp_path
    first = (tmp_path / "seed-4/model.keras").stat().st_mtime_ns
    assert not (tmp_path / "seed-2").exists()
    assert main(["resume", str(tmp_path)]) == 0
    assert (tmp_path / "seed-4/model.keras").stat().st_mtime_ns == first
    runs = [tmp_path / f"seed-{seed}" for seed in (4, 7, 2)]
    assert all(summary(run)["steps"] >= 3000 for run in runs)
    assert len({tuple(row["r"] for row in monitor(run)) for run in runs}) == 3
    assert breakout.resume(tmp_path) == []

    assert len(breakout.resume(tmp_path, steps=6000, verbose=False)) == 3
    capsys.readouterr()
    assert main(["compare", str(tmp_path), "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert (row["name"], row["seeds"], row["mark"]) == ("mine", 3, 475)
    assert row["final_scores"] == pytest.approx([summary(run)["mean_score_100"] for run in runs])
    assert min(summary(run)["steps"] for run in runs) >= 6000
    with pytest.raises(breakout.InputError, match="already holds a run"):
        breakout.train(run_dir=tmp_path, **SMALL)
    with pytest.raises(breakout.InputError, match="Name one, such as"):
        breakout.load_agent(tmp_path)


def test_a2c_learns_with_no_stale_gradient_and_one_update_for_all(tmp_path):
    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 100

    settings = SMALL | {"steps": 200_000, "threads": 3}
    result = breakout.train(preset="a2c", run_dir=tmp_path, callback=not_good, **settings)
    assert result.progress.mean_score_100 > 90
    assert {lag for _, lag in scalars(tmp_path)["train/policy_lag"]} == {4}, "its own four updates"


def test_a_run_records_the_code_that_trained_it(finished_run):
    (code,) = summary(finished_run)["trained_with"]
    assert code["version"] == breakout.__version__
    assert f"version: {code['version']}" in (ROOT / "CITATION.cff").read_text()
    if (ROOT / ".git").exists():
        head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True)
        clean = subprocess.run(["git", "diff", "--quiet", "HEAD"], cwd=ROOT).returncode == 0
        assert (code["commit"], code["edited"]) == (head.strip(), not clean)


def test_init_from_goes_on_with_the_models_game(shipped, tmp_path):
    from dataclasses import replace

    from breakout.training.plan import new_settings

    game = replace(shipped.spec.game, sticky=0.25, crop=True)
    breakout.Agent(replace(shipped.spec, game=game), shipped.model).save(tmp_path / "a.keras")
    for flags, sticky in (({}, 0.25), ({"sticky": 0}, 0), ({"game": "Breakout-v4"}, 0)):
        settings, notes = new_settings({}, {"init_from": tmp_path / "a.keras"} | flags)
        assert (settings.sticky, settings.crop) == (sticky, True)
        assert ("sticky = 0.25" in notes[-1]) == (not flags)
        assert np.all([word in notes[-1] for word in ("preset = fast", "crop = true")])
