import pytest
from PIL import Image

from breakout import plot
from breakout.cli import main
from breakout.reports.groups import read_curve
from tests.helpers import DATA, summary
from tests.reports.sample_runs import write_run


def test_seeds_of_one_setting_are_a_mean_with_a_band(tmp_path):
    (axes,) = plot(
        write_run(tmp_path / "a", [10] * 4, t_max=5, seed=1),
        write_run(tmp_path / "b", [30] * 4, t_max=5, seed=2),
        write_run(tmp_path / "c", [7] * 4, t_max=9),
    ).axes
    lines = {line.get_label(): set(line.get_ydata()) for line in axes.lines}
    assert lines["breakout fast, t_max=5, 2 seeds"] == {20}
    assert lines["breakout fast, t_max=9"] == {7}
    assert (lines["human (30.5)"], lines["random (1.7)"]) == ({30.5}, {1.7})
    (band,) = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {10, 30}


def test_plotting_a_real_run(tmp_path):
    run = DATA / "format_2/seeds/seed-0"
    assert main(["plot", str(run), "--x", "time", "--out", str(tmp_path / "a.png")]) == 0
    assert Image.open(tmp_path / "a.png").width > 600
    assert read_curve(run).scores[-1] == pytest.approx(summary(run)["mean_score_100"])
