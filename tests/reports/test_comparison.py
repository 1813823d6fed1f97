import json

import pytest

import breakout
from breakout.cli import main
from tests.reports.sample_runs import write_group, write_run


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
    assert [note.split(".")[0] for note in table["notes"]] == ["odd: too few seeds for an interval"]
    assert "| 150.5 " in str(breakout.compare(groups))


def test_a_folder_of_seeds_is_one_named_band_beside_the_published_curves(groups):
    (axes,) = breakout.plot(groups, published=True).axes
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    assert lines["A3C, 3 seeds"][-1].tolist() == [0.2, 150.5]
    assert lines["textbook_2017 (published)"].tolist() == [[0.1, 1.2], [0.2, 1.4]]
    assert "odd" in lines
    assert len(axes.collections) == 1


def test_small_scores_keep_their_digits(tmp_path):
    runs = [
        write_run(tmp_path / str(score), [score], t_max=t) for t, score in [(5, 0.75), (9, 0.655)]
    ]
    table = str(breakout.compare(runs))
    assert "| 0.750 " in table
    assert "| 0.655 " in table


def test_a_run_is_not_its_own_mark(tmp_path):
    run = write_run(tmp_path / "a", [-58.5] * 3, game="CliffWalking-v1")
    table = breakout.compare(run)
    assert (table.rows[0]["mark"], table.rows[0]["seeds_reaching"]) == (None, 0)
    assert "reached" not in str(table)
    assert "--score" in table.notes[-1]
    assert breakout.compare(run, score=-60).rows[0]["steps_to_mark"] == 3000


def test_a_name_stays_text_in_the_table(tmp_path):
    run = write_run(tmp_path / "a", [1], name="_a|b*\n<c> t_max")
    titles, _, row = str(breakout.compare(run)).splitlines()[:3]
    assert row.startswith(r"| \_a\|b\* \<c> t_max |")
    assert row.count(" | ") == titles.count(" | ")
