import json
import shutil

import pytest

from breakout import compare, plot
from breakout.cli import main
from tests.reports.sample_runs import column, evaluate, write_group, write_run, write_summary

ERROR = "The loss is NaN."


def fail(run, left="everything"):
    if left == "nothing":
        shutil.rmtree(run)
        run.mkdir()
    elif left == "an empty log":
        (run / "monitor.csv").write_text("")
    elif left == "a log with no game":
        (run / "monitor.csv").write_text("r,l,t,step\n")
    (run / "failure.txt").write_text(ERROR + "\n")
    return run


LEFT = pytest.mark.parametrize(
    "left", ["everything", "an empty log", "a log with no game", "nothing"]
)


@LEFT
def test_a_failed_seed_has_no_score_and_does_not_reach_the_mark(tmp_path, left):
    folder = write_group(tmp_path / "a", [1, 2, 9], network="mine.py:f")
    for seed in range(2):
        evaluate(write_summary(folder / f"seed-{seed}", fingerprint="aaaa"), (200_000, seed))
    fail(folder / "seed-2", left)
    (row,) = compare(folder, score=120).rows
    assert (row["scored_by"], row["final_scores"]) == ("evaluation", [0, 1])
    # The others reach 120 at games 110 and 170, so the median of the three is the later.
    assert (row["seeds"], row["seeds_reaching"], row["steps_to_mark"]) == (3, 2, 170_000)
    assert row["failures"] == [f"seed-2: {ERROR}"]


@LEFT
def test_a_group_whose_every_seed_failed_keeps_its_row(tmp_path, capsys, left):
    write_group(tmp_path / "good", [1], learning_rate=0.001)
    bad = write_group(tmp_path / "bad", [1, 2], learning_rate=1e30)
    for run in bad.glob("seed-*"):
        fail(run, left)
    assert column(compare(tmp_path), "final_score") == [150.5, None]
    assert f"learning_rate=1e+30: seed-1 failed: {ERROR}" in str(compare(tmp_path))
    assert main(["compare", str(bad), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["rows"][0]["failures"]) == 2


@LEFT
def test_a_lone_run_that_failed_is_found(tmp_path, left):
    fail(write_run(tmp_path / "a", [1]), left)
    assert column(compare(tmp_path), "failures") == [[f"a: {ERROR}"]]
    with pytest.warns(UserWarning, match=f"a failed: {ERROR}"):
        plot(tmp_path, out=tmp_path / "a.png")


def test_a_failed_seed_is_drawn_apart_from_the_mean(tmp_path):
    folder = write_group(tmp_path / "a", [1, 3, 9], name="mine")
    fail(folder / "seed-2")
    with pytest.warns(UserWarning, match=f"mine: seed-2 failed: {ERROR}"):
        (axes,) = plot(folder).axes
    scores = {line.get_label(): line.get_ydata() for line in axes.lines}
    assert (scores["mine, 2 seeds"][-1], scores["mine, failed"][-1]) == (301, 1354.5)
