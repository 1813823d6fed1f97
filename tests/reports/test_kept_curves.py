import re

import numpy as np
import pytest

import breakout
from benchmarks import ablations, curves
from tests.helpers import summary


@pytest.fixture
def run(tmp_path):
    """5,000 games of 10 steps and 6 seconds. All score 5, but for one dip of 100 games."""
    rows = [f"{0 if 1234 <= i < 1334 else 5},10,{6 * i},{10 * i}\n" for i in range(1, 5001)]
    (tmp_path / "monitor.csv").write_text("r,l,t,step\n" + "".join(rows))
    return tmp_path


def test_a_kept_curve_is_small_and_keeps_its_lowest_point(run):
    curves.write(run / "kept.csv", [curves.thinned(run)] * 2)
    first, second = curves.read(run / "kept.csv")
    np.testing.assert_array_equal(first, second)
    assert len(first.steps) <= curves.POINTS + 3
    assert (first.steps[first.scores.argmin()], first.scores.min()) == (13_330, 0)
    assert [column[-1] for column in first[:3]] == [50_000, 500, 5]


def test_every_plot_is_drawn_from_the_curves_in_the_docs(tmp_path):
    curves.redraw(curves.DOCS / "curves", tmp_path)
    drawn = {path.stem for path in tmp_path.glob("*.png")}
    assert drawn == {*curves.PLOTS, "games", "departures"}


def test_the_table_of_other_games_gives_the_end_of_each_kept_curve():
    page = (curves.DOCS / "results.md").read_text(encoding="utf-8")
    for game, published in curves.GAMES.items():
        (row,) = [line for line in page.splitlines() if line.startswith(f"| `{game}` |")]
        cells = [float(cell.replace(",", "")) for cell in row.split("|")[-4:-1]]
        (curve,) = curves.read(curves.DOCS / "curves" / "games" / f"{game}.csv")
        assert cells == pytest.approx([curve.scores[-1], *published.values()], abs=0.06)


@pytest.mark.parametrize("table", ablations.TABLES)
def test_a_table_of_ablations_gives_the_end_of_each_kept_curve(table):
    page = (curves.DOCS / "results.md").read_text(encoding="utf-8")
    printed = page.split(f"--table {table}")[1].split("\n#")[0].replace("`", "").splitlines()
    rows = [line for line in printed if line.startswith("| ")][1:]
    kept = curves.read_table(curves.DOCS / "curves", table)
    assert [row.split("|")[1].strip() for row in rows] == ablations.TABLES[table]
    for row, seeds in zip(rows, kept.values(), strict=True):
        *_, each, mean, _ = row.split("|")
        ends = [curve.scores[-1] for curve in seeds]
        assert [float(score) for score in each.split(",")] == pytest.approx(ends, abs=0.06)
        assert float(mean) == pytest.approx(np.mean(ends), abs=0.51)


def test_an_ablation_is_drawn_over_its_control():
    rows = curves.read_table(curves.DOCS / "curves", "departures")
    panels = {axes.lines[-1].get_label(): axes for axes in ablations.draw_rows(rows).axes}
    for label, control in (("--gae-lambda 1", "the default"), ("--loss paper", "--averaging 0")):
        drawn = [line.get_ydata()[-1] for line in panels[label].lines]
        assert drawn == [curve.scores[-1] for curve in rows[control] + rows[label]]


def test_an_ablation_goes_on_from_its_folder_and_reports_its_staleness(tmp_path):
    settings = ablations.settings_of("--game CartPole-v1 --threads 1 --seed 0 --delay 2")
    short = ablations.trained(tmp_path, settings, 5_000)
    stopped = summary(tmp_path)["steps"]  # It runs on until the next report of progress.
    longer = ablations.trained(tmp_path, settings, stopped + 5_000)
    assert short.steps[-1] <= 5_000 <= stopped < longer.steps[-1] <= stopped + 5_000
    np.testing.assert_array_equal(longer.steps[: len(short.steps)], short.steps)

    log = (tmp_path / "monitor.csv").read_bytes()
    ablations.trained(tmp_path, settings, stopped + 5_000)
    assert (tmp_path / "monitor.csv").read_bytes() == log
    # The first gradients of each launch have no older weights to be taken at.
    assert 1.5 < ablations.staleness(tmp_path) <= 2


def test_every_departure_in_the_docs_is_switched_off_by_a_row_of_the_ablations():
    page = (curves.DOCS / "algorithm.md").read_text(encoding="utf-8")
    switches = re.findall(r"^\| `\w+\.py` .* `(--.*)` \|$", page, re.MULTILINE)
    rows = {row for table in ablations.TABLES.values() for row in table}
    assert len(switches) == 8
    assert all(any(row.endswith(switch) for row in rows) for switch in switches)
    settings = [breakout.Settings(**ablations.settings_of(row)).as_dict() for row in rows]
    assert len(set(map(str, settings))) == len(rows)
