import json

import numpy as np
import pytest

import breakout
from breakout.cli import main
from breakout.reports.groups import read_curve
from tests.reports.sample_runs import write_group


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


def test_stable_baselines_numbered_logs_merge_by_time_and_count_steps(tmp_path, groups):
    (peer := tmp_path / "peer").mkdir()
    for number, (began, rows) in enumerate([(100, "2,800,10\n6,400,30\n"), (105, "4,1200,15\n")]):
        header = json.dumps({"t_start": began, "env_id": "BreakoutNoFrameskip-v4"})
        (peer / f"{number}.monitor.csv").write_text(f"#{header}\nr,l,t\n{rows}")
    np.testing.assert_allclose(
        read_curve(peer), [[200, 500, 600], [1 / 6, 1 / 3, 1 / 2], [2, 3, 4]]
    )
    row = breakout.compare(peer, groups[0]).rows[0]
    assert (row["name"], row["final_score"], row["mark"], row["differs_in"]) == (
        "peer",
        4,
        30.5,
        {},
    )
    assert main(["plot", str(peer), str(groups[0]), "--out", str(tmp_path / "a.PNG")]) == 0
