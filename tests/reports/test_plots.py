import json

import pytest
from PIL import Image

from breakout import plot
from breakout.cli import main
from breakout.reports.curves import read_curve
from tests.helpers import DATA, summary
from tests.reports.sample_runs import write_group, write_run


def test_seeds_of_one_setting_are_a_mean_with_a_band(tmp_path):
    (axes,) = plot(
        write_run(tmp_path / "a", [10] * 4, t_max=5, seed=1),
        write_run(tmp_path / "b", [30] * 4, t_max=5, seed=2),
        write_run(tmp_path / "c", [7] * 4, t_max=9),
    ).axes
    lines = {line.get_label(): set(line.get_ydata()) for line in axes.lines}
    assert lines["t_max=5, 2 seeds"] == {20}
    assert lines["t_max=9"] == {7}
    assert (lines["human (30.5)"], lines["random (1.7)"]) == ({30.5}, {1.7})
    (band,) = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {10, 30}


def test_plotting_a_real_run(tmp_path):
    run = DATA / "format_2/seeds/seed-0"
    assert main(["plot", str(run), "--x", "time", "--out", str(tmp_path / "a.png")]) == 0
    assert Image.open(tmp_path / "a.png").width > 600
    assert read_curve(run).scores[-1] == pytest.approx(summary(run)["mean_score_100"])


def test_a_name_stays_text_in_the_legend(tmp_path):
    names = ["_base", r"$\oops$"]
    runs = [write_run(tmp_path / str(i), [1, 2], name=name) for i, name in enumerate(names)]
    (axes,) = plot(runs, out=tmp_path / "a.png").axes
    assert [text.get_text() for text in axes.get_legend().get_texts()][:2] == names


def test_the_legend_has_only_what_differs_and_leaves_the_width_to_the_curves(tmp_path):
    for rate in (0.0001, 0.001):
        write_group(tmp_path / str(rate), [1, 2, 3], game="CartPole-v1", learning_rate=rate)
    figure = plot(tmp_path)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    assert labels == ["learning_rate=0.0001", "learning_rate=0.001", "solved (475)"]
    assert "mean of 3 seeds" in axes.get_legend().get_title().get_text()
    assert axes.bbox.width > 0.85 * figure.bbox.width


@pytest.mark.parametrize("scores", [[1e6, 5e6], [100_000, 100_002]])
def test_an_axis_has_no_offset(tmp_path, scores):
    (axes,) = plot(write_run(tmp_path / "a", scores, game="pong"), out=tmp_path / "a.png").axes
    assert axes.yaxis.get_offset_text().get_text() == ""


def test_a_pdf_has_no_type_3_font(tmp_path):
    plot(write_run(tmp_path / "a", [1, 2]), out=tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/Type3" not in content
    assert b"/FontFile2" in content


def test_only_a_file_that_the_user_names_is_replaced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run", [1, 2])
    (old := tmp_path / "curves.png").write_text("mine")
    assert main(["plot", "run"]) == 0
    assert (old.read_text(), capsys.readouterr().out) == ("mine", "Wrote curves-2.png\n")
    assert main(["plot", "run", "--out", "curves.png"]) == 0
    assert old.read_bytes() == (tmp_path / "curves-2.png").read_bytes()


def test_a_figure_names_its_game_window_band_and_mark(tmp_path):
    runs = [write_run(tmp_path / str(i), [9] * 5, game="CartPole-v1", seed=i) for i in range(2)]
    (axes,) = plot(runs, out=tmp_path / "a.png").axes
    assert axes.get_title() == "CartPole-v1"
    assert "last 100 training games" in axes.get_ylabel()
    assert "band: lowest to highest" in axes.get_legend().get_title().get_text()
    assert (axes.lines[-1].get_label(), set(axes.lines[-1].get_ydata())) == ("solved (475)", {475})
    assert "5k" in [label.get_text() for label in axes.get_xticklabels()]


@pytest.mark.parametrize(
    ("games", "unit", "end"), [(5, "seconds", 30), (100, "minutes", 10), (3000, "hours", 5)]
)
def test_time_is_in_a_unit_that_fits_the_run(tmp_path, games, unit, end):
    (axes,) = plot(write_run(tmp_path / "a", [1] * games), x="time").axes
    assert axes.get_xlabel() == f"{unit} of training"
    assert axes.lines[0].get_xdata()[-1] == pytest.approx(end)


@pytest.mark.parametrize(("count", "length"), [(2, 1), (2, 150), (30, 1)])
def test_the_legend_is_whole_and_covers_no_curve(tmp_path, count, length):
    runs = [write_run(tmp_path / str(i), [1, 2], name=f"{i}" + "n" * length) for i in range(count)]
    figure = plot(runs)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    legend = axes.get_legend().get_window_extent()
    assert not legend.overlaps(axes.bbox)
    assert all(figure.bbox.contains(*corner) for corner in legend.corners())
    assert axes.bbox.width > 5 * figure.dpi


def test_a_pattern_that_the_shell_left_alone_is_expanded(tmp_path, capsys):
    for name in ("a", "b", "[ab]"):
        write_run(tmp_path / "runs" / name, [1], name=name)
    for pattern, names in (("?", ["a", "b"]), ("[ab]", ["[ab]"])):
        assert main(["compare", str(tmp_path / "runs" / pattern), "--json"]) == 0
        assert [row["name"] for row in json.loads(capsys.readouterr().out)["rows"]] == names
