import shutil

import pytest

from breakout import InputError, compare, plot
from tests.helpers import DATA
from tests.reports.sample_runs import (
    SETTINGS,
    column,
    write_group,
    write_run,
    write_summary,
    write_sweep,
)


def test_settings_that_this_code_does_not_know_are_compared(tmp_path):
    table = compare(
        write_run(tmp_path / "a", [1], curiosity=1, env_kwargs={"is_slippery": False}),
        write_group(tmp_path / "b", [1], curiosity=2, eval_anything=3),
    )
    first = {"curiosity": 1, "env_kwargs": {"is_slippery": False}}
    assert column(table, "differs_in") == [first, {"curiosity": 2}]


def test_a_copy_is_not_a_second_seed_even_after_it_was_resumed(tmp_path):
    run = write_run(tmp_path / "run", [10], began=5.5, seed=3)
    table = compare(run, shutil.copytree(run, tmp_path / "copy"))
    assert column(table, "seeds") == [1]
    assert "run and copy are copies" in str(table)
    resumed = write_run(tmp_path / "resumed", [10, 30], began=5.5, seed=3, checkpoint_seconds=5)
    assert column(compare(run, resumed), "final_scores") == [[20]]
    assert column(compare(resumed, run), "final_scores") == [[20]]


@pytest.mark.parametrize("starts", [(5.5, 6.5), (None, None)])
def test_two_runs_of_one_seed_are_both_kept_and_neither_is_pooled(tmp_path, starts):
    write_run(tmp_path / "a", [10], began=starts[0], seed=0)
    write_run(tmp_path / "b", [500], began=starts[1], seed=0)
    write_run(tmp_path / "c", [1], began=starts[0], seed=1)
    write_run(tmp_path / "d", [2], began=starts[0], seed=2)
    table = compare(tmp_path)
    assert column(table, "final_scores") == [[10], [500], [1, 2]]
    assert column(table, "name") == ["a", "b", "c and 1 more"]


def test_runs_are_pooled_only_with_those_of_the_same_code(tmp_path):
    for seed, code in enumerate(["aaaa", "bbbb", "aaaa"]):
        run = write_run(tmp_path / str(seed), [seed], seed=seed, game="<lambda>")
        write_summary(run, fingerprint=code)
    table = compare(tmp_path)
    assert column(table, "final_scores") == [[0, 2], [1]]
    assert column(table, "differs_in") == [{"fingerprint": code} for code in ("aaaa", "bbbb")]


def test_a_seed_whose_code_was_edited_has_its_own_row(tmp_path):
    folder = write_group(tmp_path / "a", [1, 2, 3])
    for seed, code in enumerate(["aaaa", "bbbb", "aaaa"]):
        write_summary(folder / f"seed-{seed}", fingerprint=code)
    table = compare(folder)
    assert column(table, "final_scores") == [[150.5, 451.5], [301]]
    assert column(table, "name") == ["seed-0 and 1 more", "seed-1"]


def test_a_seed_is_labelled_by_its_own_settings_and_not_by_the_plan(tmp_path):
    folder = write_group(tmp_path / "a", [1, 2], learning_rate=1e30)
    shutil.rmtree(folder / "seed-1")
    write_run(folder / "seed-1", [500], seed=1, learning_rate=0.001)
    table = compare(folder)
    assert column(table, "name") == ["learning_rate=0.001", "learning_rate=1e+30"]
    assert column(table, "final_scores") == [[500], [150.5]]


def test_a_config_that_was_edited_after_the_run_changes_no_label(tmp_path):
    edited = write_run(tmp_path / "a", [1], t_max=99)
    ran = SETTINGS | {"t_max": 5, "clip_frames": 1}  # An old setting, which the upgrade drops.
    write_summary(edited, settings=ran, settings_version=4)
    table = compare(edited, write_run(tmp_path / "b", [1], t_max=9, format_version=4))
    assert column(table, "name") == ["t_max=5", "t_max=9"]


def test_a_setting_that_changed_on_the_way_is_shown_and_not_pooled(tmp_path):
    folder = write_group(tmp_path / "a", [1, 2, 3], entropy_weight=0.002)
    earlier = {
        "seed-0": {"steps": [5], "minutes": [1], "device": ["gpu"], "eval_every": [None]},
        "seed-2": {"entropy_weight": [0.01]},
    }
    for name, values in earlier.items():
        settings = SETTINGS | {"entropy_weight": 0.002, "seed": int(name[-1])}
        write_summary(folder / name, settings=settings, settings_version=5, earlier_settings=values)
    table = compare(folder)
    assert column(table, "name") == ["entropy_weight=0.002", "entropy_weight=0.01 then 0.002"]
    assert column(table, "seeds") == [2, 1]
    assert column(compare(folder / "seed-2"), "name") == ["entropy_weight=0.01 then 0.002"]


def test_a_setting_may_change_to_or_from_no_value(tmp_path):
    earlier = {"reward_scale": [None, 2], "returns": ["code/mine.py:f"]}
    run = write_run(tmp_path / "a", [1])
    write_summary(run, settings=SETTINGS | {"reward_scale": 3}, earlier_settings=earlier)
    assert column(compare(run), "differs_in") == [
        {"reward_scale": "none then 2 then 3", "returns": "mine.py:f then none"}
    ]


@pytest.mark.parametrize("fields", [{"settings": 3}, {"earlier_settings": {"t_max": 3}}])
def test_a_damaged_summary_is_named(tmp_path, fields):
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        compare(write_summary(write_run(tmp_path / "a", [1]), **fields))


def test_a_sweep_over_files_of_one_name_is_labelled_by_its_folders(tmp_path):
    models = {"a_model.keras": "model.keras", "b_model.keras": "model.keras", "c.keras": "c.keras"}
    names = [f"init_from={folder}" for folder in models]
    for name, model in zip(names, models.values(), strict=True):
        folder = write_group(tmp_path / name, [1], init_from=f"start/{model}")
        write_summary(folder / "seed-0", fingerprint=name[10:])
    assert column(compare(write_sweep(tmp_path, names)), "name") == names


@pytest.mark.filterwarnings("ignore:.*has not begun")
@pytest.mark.parametrize("name", ["format_1", "format_1_presets", "format_2", "format_4"])
def test_the_runs_of_every_stored_format_have_a_score_and_a_curve(name):
    runs = len(list((DATA / name).rglob("monitor.csv")))
    assert sum(map(len, column(compare(DATA / name), "final_scores"))) == runs
    lines = plot(DATA / name).axes[0].lines
    assert sum(len(line.get_xdata()) == 400 for line in lines) == runs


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
    write_sweep(tmp_path / "sweep", [*names, "not begun"])
    for folder in (tmp_path / "sweep", tmp_path):
        assert column(compare(folder), "name") == names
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
    table = compare(tmp_path)
    assert column(table, "name") == ["try1", "try2"]
    assert "t_max=2, threads=2, steps=2, discount=2, sticky=2" in str(table)
