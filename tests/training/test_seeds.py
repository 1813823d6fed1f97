import json
import shutil
import signal
import subprocess

import gymnasium
import numpy as np
import pytest

import breakout
from breakout.cli import main
from tests.helpers import DATA, ROOT, monitor, run, scalars, summary

SMALL = {"game": "CartPole-v1", "steps": 3000, "verbose": False, "threads": 2, "eval_every": 0}


@pytest.mark.slow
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
    assert row["training_scores"] == pytest.approx([summary(run)["mean_score_100"] for run in runs])
    assert min(summary(run)["steps"] for run in runs) >= 6000
    with pytest.raises(breakout.InputError, match="already holds a run"):
        breakout.train(run_dir=tmp_path, **SMALL)
    with pytest.raises(breakout.InputError, match="Name one, such as"):
        breakout.load_agent(tmp_path)


@pytest.mark.slow
def test_a2c_learns_with_no_stale_gradient_and_one_update_for_all(tmp_path):
    def not_good(progress):
        return progress.episodes < 100 or progress.mean_score_100 < 100

    settings = SMALL | {"steps": 200_000, "threads": 3}
    result = breakout.train(preset="a2c", run_dir=tmp_path, callback=not_good, **settings)
    assert result.progress.mean_score_100 > 90
    assert {lag for _, lag in scalars(tmp_path)["train/policy_lag"]} == {32}, (
        "its own 8 x 4 updates"
    )


def test_a_run_records_the_code_that_trained_it(finished_run):
    (code,) = summary(finished_run)["trained_with"]
    assert code["version"] == breakout.__version__
    assert f"version: {code['version']}" in (ROOT / "CITATION.cff").read_text()
    if (ROOT / ".git").exists() and shutil.which("git"):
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


@pytest.mark.slow
def test_a_budget_that_the_seeds_have_passed_replaces_nothing(tmp_path):
    breakout.train(seeds=[0, 1], run_dir=tmp_path, **SMALL)
    files = [tmp_path / "seeds.json", *tmp_path.glob("*/config.toml")]
    before = [path.read_text() for path in files]
    assert breakout.resume(tmp_path, steps=1000) == []
    assert [path.read_text() for path in files] == before


@pytest.mark.slow
def test_a_sweep_trains_side_by_side_and_is_compared_evaluated_and_resumed(tmp_path, capsys):
    flags = ["--game=CartPole-v1", "--steps=2000", "--threads=1", "--eval-every=0", "--seeds=3"]
    done = run(*flags, "--sweep=learning_rate=1e-3,1e-4", "--jobs=2", "--run-dir", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith(f"compare {tmp_path}\n")
    assert sorted(line.partition(" for ")[0] for line in done.stdout.splitlines()[1:-1]) == [
        f"learning_rate={rate}/seed-3: Trained" for rate in (0.0001, 0.001)
    ]
    runs = [tmp_path / f"learning_rate={rate}/seed-3" for rate in (0.001, 0.0001)]
    assert [summary(each)["initial_learning_rate"] for each in runs] == [1e-3, 1e-4]

    results = breakout.resume(tmp_path, steps=3000, verbose=False)
    assert [result.run_dir for result in results] == runs
    rows = breakout.compare(tmp_path).rows
    assert [row["differs_in"] for row in rows] == [{"learning_rate": x} for x in (1e-3, 1e-4)]
    assert main(["eval", str(runs[1].parent), "--episodes=3", "--json"]) == 0
    (printed,) = json.loads(capsys.readouterr().out)["runs"]
    assert printed["scores"] == breakout.evaluate(tmp_path, episodes=3)[1].scores


@pytest.mark.slow
def test_only_runs_of_one_function_are_pooled(tmp_path):
    def train(name, seed, limit):
        def game():
            return gymnasium.make("CartPole-v1", max_episode_steps=limit)

        breakout.train(run_dir=tmp_path / name, seed=seed, **SMALL | {"game": game, "steps": 1})

    for name, seed, limit in (("a", 0, 5), ("b", 1, 5), ("c", 2, 6)):
        train(name, seed, limit)
    assert sorted(row["seeds"] for row in breakout.compare(tmp_path).rows) == [1, 2]


@pytest.mark.slow
def test_an_old_folder_of_seeds_keeps_its_starting_model_when_it_is_extended(tmp_path):
    folder = shutil.copytree(DATA / "format_2/seeds", tmp_path / "seeds")
    content = json.loads((folder / "seeds.json").read_text())
    content["settings"]["init_from"] = str(DATA / "format_2/seeds/seed-0/model.keras")
    (folder / "seeds.json").write_text(json.dumps(content))
    assert len(breakout.resume(folder, steps=400, verbose=False)) == 2
    assert str(DATA) not in (folder / "seeds.json").read_text()


@pytest.mark.slow
def test_a_group_that_fails_as_it_starts_leaves_its_folder_free(tmp_path):
    (tmp_path / "breakout.py").write_text("def network(x): return None")
    flags = ["--game=CartPole-v1", "--seeds=0,1", "--network=breakout.py:network", "--run-dir=runs"]
    done = run(*flags, cwd=tmp_path)
    assert (done.returncode, "must return a Keras tensor" in done.stderr) == (2, True)
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".json", ".toml")]
