import json
import shutil

import pytest

from breakout import InputError, compare, plot
from tests.reports.sample_runs import write_group, write_run


def write_fingerprint(run, fingerprint):
    (run / "summary.json").write_text(json.dumps({"fingerprint": fingerprint}))
    return run


def column(table, key):
    return [row[key] for row in table.rows]


def test_settings_that_this_code_does_not_know_are_compared(tmp_path):
    table = compare(
        write_run(tmp_path / "a", [1], curiosity=1, env_kwargs={"is_slippery": False}),
        write_group(tmp_path / "b", [1], curiosity=2, eval_anything=3),
    )
    first = {"curiosity": 1, "env_kwargs": {"is_slippery": False}}
    assert column(table, "differs_in") == [first, {"curiosity": 2}]


def test_a_copy_is_not_a_second_seed_even_after_it_was_resumed(tmp_path):
    run = write_run(tmp_path / "run", [10], seed=3)
    table = compare(run, shutil.copytree(run, tmp_path / "copy"))
    assert (column(table, "seeds"), column(table, "interval")) == ([1], [None])
    assert "run and copy have the same settings and seed" in str(table)
    resumed = write_run(tmp_path / "resumed", [10, 30], seed=3, checkpoint_seconds=5)
    assert column(compare(run, resumed), "final_scores") == [[20]]
    assert column(compare(resumed, run), "final_scores") == [[20]]


def test_runs_are_pooled_only_with_those_of_the_same_code(tmp_path):
    runs = [
        write_fingerprint(write_run(tmp_path / str(seed), [seed], seed=seed, game="<lambda>"), code)
        for seed, code in enumerate(["aaaa", "bbbb", "aaaa"])
    ]
    table = compare(runs)
    assert column(table, "final_scores") == [[0, 2], [1]]
    assert column(table, "name") == [f"<lambda> fast, fingerprint={c}" for c in ("aaaa", "bbbb")]


def test_a_folder_of_seeds_from_different_code_says_so(tmp_path):
    folder = write_group(tmp_path / "a", [1, 2])
    write_fingerprint(folder / "seed-0", "aaaa")
    write_fingerprint(folder / "seed-1", "bbbb")
    assert "trained with different code" in str(compare(folder))


@pytest.mark.parametrize("own", [{"game": "<f>"}, {"network": "f"}, {"init_from": "a.keras"}])
def test_own_code_with_no_fingerprint_is_never_pooled(tmp_path, own):
    runs = [write_run(tmp_path / f"{i}/run", [1], seed=i, name="mine", **own) for i in range(2)]
    assert column(compare(runs), "name") == ["mine (0/run)", "mine (1/run)"]


def test_a_report_names_no_home_folder(tmp_path):
    table = compare(
        write_run(tmp_path / "a", [1], init_from="/home/kim/runs/best.keras"),
        write_run(tmp_path / "b", [1], network=r"C:\Users\kim\nets.py:deep"),
    )
    assert column(table, "differs_in") == [{"init_from": "best.keras"}, {"network": "nets.py:deep"}]
    assert "kim" not in str(table)


def test_the_seeds_of_a_folder_need_only_their_logs(tmp_path):
    folder = write_group(tmp_path / "a", [1, 2, 3])
    shutil.rmtree(folder / "seed-2")
    for config in folder.glob("*/config.toml"):
        config.unlink()
    table = compare(folder)
    assert column(table, "final_scores") == [[150.5, 301]]
    assert "seed-2 has not begun" in str(table)


def test_a_sweep_comes_in_the_order_of_its_values(tmp_path):
    rates = [0.001, 1e-05, 0.01]
    names = [f"learning_rate={rate}" for rate in rates]
    for name, rate in zip(names, rates, strict=True):
        write_group(tmp_path / "sweep" / name, [1, 2], learning_rate=rate)
    sweep = {"format_version": 4, "setting": "learning_rate", "groups": [*names, "not begun"]}
    (tmp_path / "sweep/sweep.json").write_text(json.dumps(sweep))
    for folder in (tmp_path / "sweep", tmp_path):
        assert column(compare(folder), "name") == [f"breakout fast, {name}" for name in names]
    lines = plot(tmp_path / "sweep").axes[0].get_legend().get_texts()
    assert lines[1].get_text() == "breakout fast, learning_rate=1e-05, 2 seeds"
    (tmp_path / "sweep/sweep.json").write_text("{}")
    with pytest.raises(InputError, match=r"sweep\.json is damaged"):
        compare(tmp_path)


@pytest.mark.parametrize(
    ("key", "values"),
    [("learning_rate", [1e-05, 0.001, 0.01]), ("network", ["a.py:n2", "a.py:n10", "a.py:o"])],
)
def test_runs_at_any_depth_come_in_the_natural_order_of_their_values(tmp_path, key, values):
    write_group(tmp_path / "a", [1, 2], **{key: values[2]})
    write_run(tmp_path / "b/deep/down", [1], **{key: values[1]})
    last = write_run(tmp_path / "c", [1], **{key: values[0]})
    table = compare(tmp_path, last / "monitor.csv")
    assert column(table, "differs_in") == [{key: value} for value in values]
    assert column(table, "seeds") == [1, 1, 2]
    assert column(compare(tmp_path / "a", last), "seeds") == [2, 1]


def test_a_folder_with_no_run_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=r"no monitor\.csv in .* at any depth"):
        compare(tmp_path)


def test_runs_that_differ_in_many_settings_are_called_by_their_folders(tmp_path):
    for n in (1, 2):
        write_run(tmp_path / f"try{n}", [1], t_max=n, threads=n, steps=n, discount=n, sticky=n)
    assert column(compare(tmp_path), "name") == ["breakout fast (try1)", "breakout fast (try2)"]
