import csv
import json

import pytest

import breakout
from breakout.cli import main
from tests.reports.sample_runs import column, evaluate, write_group, write_run


@pytest.fixture
def groups(tmp_path):
    first = write_group(tmp_path / "a", [1, 2, 0], name="A3C")
    return first, write_group(tmp_path / "b", [0], name="odd", value_weight=2)


def test_the_table_has_the_right_figures(groups, capsys):
    assert main(["compare", *map(str, groups), "--score=120", "--json"]) == 0
    table = json.loads(capsys.readouterr().out)
    three, one = table["rows"]
    assert (three["differs_in"], one["differs_in"]) == ({"value_weight": 0.5}, {"value_weight": 2})
    assert three["final_scores"] == [150.5, 301, 0]
    assert three["interval"] == pytest.approx([150.5 - 373.86, 150.5 + 373.86], abs=0.01)
    # The seeds reach 120 at games 170 and 110, and never.
    assert (three["seeds_reaching"], three["steps_to_mark"], three["minutes_to_mark"]) == (
        2,
        170e3,
        17,
    )
    assert three["steps_per_second"] == pytest.approx(1000 / 6)
    assert (one["interval"], one["steps_to_mark"]) == (None, None)
    assert table["notes"][-1].startswith("odd: too few seeds for an interval")
    assert " 150.5 |" in str(breakout.compare(groups))


def test_a_folder_of_seeds_is_one_named_band_beside_the_published_curves(groups):
    (axes,) = breakout.plot(groups, published=True).axes
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    assert lines["A3C, 3 seeds"][-1].tolist() == [200e3, 150.5]
    assert lines["textbook_2017 (published)"].tolist() == [[100e3, 1.2], [200e3, 1.4]]
    assert "odd" in lines
    assert len(axes.collections) == 1


def test_small_scores_keep_their_digits(tmp_path):
    runs = [
        write_run(tmp_path / str(score), [score], t_max=t) for t, score in [(5, 0.75), (9, 0.655)]
    ]
    table = str(breakout.compare(runs))
    assert " 0.750 |" in table
    assert " 0.655 |" in table


def test_a_run_is_not_its_own_mark(tmp_path):
    run = write_run(tmp_path / "a", [-58.5] * 3, game="CliffWalking-v1")
    table = breakout.compare(run)
    assert (table.rows[0]["mark"], table.rows[0]["seeds_reaching"]) == (None, 0)
    assert "reached by" not in str(table)
    assert "--score" in table.notes[-1]
    assert breakout.compare(run, score=-60).rows[0]["steps_to_mark"] == 3000


def test_a_name_stays_text_in_the_table(tmp_path):
    run = write_run(tmp_path / "a", [1], name="_a|b*\n<c> t_max")
    titles, _, row = str(breakout.compare(run)).splitlines()[:3]
    assert row.startswith(r"| \_a\|b\* \<c> t_max |")
    assert row.count(" | ") == titles.count(" | ")


def test_evaluation_scores_are_used_only_when_every_run_has_them(tmp_path):
    first, second = (write_run(tmp_path / str(t), [t] * 4, t_max=t) for t in (5, 9))
    evaluate(first, (2000, 90), (4000, 50))
    evaluate(second)
    table = breakout.compare(first, second)
    assert [(row["scored_by"], row["final_score"]) for row in table.rows] == [
        ("training", 5),
        ("training", 9),
    ]
    assert "final score (training)" in str(table)
    evaluate(second, (2000, 70))
    table = breakout.compare(first, second)
    assert [(row["final_score"], row["training_scores"]) for row in table.rows] == [
        (50, [5]),
        (70, [9]),
    ]
    assert "final score (evaluation)" in str(table)
    assert [note for note in table.notes if "trained on" in note] == [
        "t_max=9: 9 has trained on since its last evaluation."
    ]


def write_seeds(folder, scores):
    return [write_run(folder / str(i), [score], seed=i) for i, score in enumerate(scores)]


def test_two_seeds_give_their_scores_and_no_interval(tmp_path):
    table = breakout.compare(write_seeds(tmp_path, [140.8, 205.7]))
    assert table.rows[0]["interval"] is None
    assert " 140.8, 205.7 |" in str(table)


def test_five_seeds_give_the_interquartile_mean(tmp_path):
    runs = write_seeds(tmp_path, [0, 10, 20, 60, 500])
    assert breakout.compare(runs[:4]).rows[0]["interquartile_mean"] is None
    (row,) = breakout.compare(runs).rows
    assert (row["final_score"], row["interquartile_mean"]) == (118, 30)


def test_ten_seeds_give_a_bootstrap_interval(tmp_path):
    runs = write_seeds(tmp_path, [0] * 7 + [60] * 3)
    assert breakout.compare(runs[1:]).rows[0]["bootstrap_interval"] is None
    # Of ten draws, more than five are 60 with a chance of 4.7%, and more than six with 1.1%.
    assert breakout.compare(runs).rows[0]["bootstrap_interval"] == pytest.approx((0, 40))


def test_the_bootstrap_interval_does_not_depend_on_the_order_of_the_runs(tmp_path):
    runs = write_seeds(tmp_path, [i**1.5 for i in range(12)])
    forward, backward = (breakout.compare(each).rows[0] for each in (runs, runs[::-1]))
    assert forward["bootstrap_interval"] == backward["bootstrap_interval"]


def test_each_final_score_has_its_number_of_games(tmp_path):
    runs = [write_run(tmp_path / str(n), [1] * n, seed=n) for n in (7, 300)]
    table = breakout.compare(runs)
    assert column(table, "games") == [[7, 100]]
    assert " 7 to 100 |" in str(table)
    evaluate(runs[0], (7000, 1), games=30)
    evaluate(runs[1], (300_000, 1), games=3000)
    assert column(breakout.compare(runs), "games") == [[30, 3000]]


@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        ({"game": "CartPole-v1"}, "cut off at 500 steps"),
        ({"game": "CartPole-v1", "max_game_steps": 50}, "cut off at 50 steps"),
        ({"game": "CartPole-v1", "env_kwargs": {"max_episode_steps": 900}}, "cut off at 900 steps"),
        ({"game": "mine:Maze-v0"}, "cut off at 27,000 steps at the latest"),
        (
            {"game": "pong", "sticky": 0.25, "idle_steps": 3000},
            "sticky actions 0.25, cut off at 27,000 steps, "
            "or after 3,000 with no reward and no lost life",
        ),
        (
            {"game": "pong", "sticky": 0.25, "mix_sticky": True},
            "sticky actions 0.25 in every second worker, cut off at 27,000 steps",
        ),
    ],
)
def test_the_rules_are_those_that_applied(tmp_path, settings, rules):
    usual = {"max_game_steps": 27_000, "idle_steps": 0, "sticky": 0.0}
    table = breakout.compare(write_run(tmp_path / "a", [1], **usual | settings))
    assert column(table, "rules") == [f"{settings['game']}, sampled actions, {rules}"]


def test_rows_with_different_rules_each_give_theirs(tmp_path):
    runs = [write_run(tmp_path / str(sticky), [1], sticky=sticky) for sticky in (0.1, 0.25)]
    assert breakout.compare(runs).notes[1:3] == [
        f"Rules for sticky={x}: breakout, sampled actions, sticky actions {x}." for x in (0.1, 0.25)
    ]


def test_the_table_is_written_as_csv_latex_and_markdown(tmp_path, capsys):
    group = str(write_group(tmp_path / "a", [1, 2, 0], name="=5% a_b|[c]"))
    for name in ("t.csv", "t.tex", "t.md"):
        capsys.readouterr()
        assert main(["compare", group, "--out", str(tmp_path / name)]) == 0
    assert (tmp_path / "t.md").read_text() == capsys.readouterr().out
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (row["name"], row["final_score"]) == ("'=5% a_b|[c]", "150.5")
    assert float(row["interval_high"]) == pytest.approx(524.36, abs=0.01)
    latex = (tmp_path / "t.tex").read_text()
    assert r"=5\% a\_b\textbar{}{[}c] " in latex
    assert "& -223.4 to 524.4 " in latex
