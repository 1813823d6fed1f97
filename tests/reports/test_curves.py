import json

import numpy as np
import pytest

import breakout
from breakout.cli import main
from breakout.reports.curves import read_curve
from tests.reports.sample_runs import write_run


def write_log(path, game, rows, began=100):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#{json.dumps({'t_start': began, 'env_id': game})}\nr,l,t\n{rows}")
    return path


def test_stable_baselines_numbered_logs_merge_by_time_and_count_steps(tmp_path):
    peer, ours = tmp_path / "peer", write_run(tmp_path / "ours", [1, 2])
    write_log(peer / "0.monitor.csv", "BreakoutNoFrameskip-v4", "2,800,10\n6,400,30\n")
    write_log(peer / "1.monitor.csv", "BreakoutNoFrameskip-v4", "4,1200,15\n", began=105)
    expected = [[200, 500, 600], [1 / 6, 1 / 3, 1 / 2], [2, 3, 4]]
    np.testing.assert_allclose(read_curve(peer, 4)[:3], expected)
    row, our_row = breakout.compare(peer, ours, frame_skip=4).rows
    assert (row["name"], row["final_score"], row["mark"]) == ("peer", 4, 30.5)
    assert (row["differs_in"], our_row["differs_in"], our_row["steps"]) == ({}, {}, 2000)
    assert main(["plot", str(peer), "--frame-skip=4", "--out", str(tmp_path / "a.PNG")]) == 0


@pytest.mark.parametrize("game", ["PongNoFrameskip-v4", "ALE/Pong-v5", "Pong-ramNoFrameskip-v4"])
def test_another_tools_atari_log_needs_its_frame_skip(tmp_path, capsys, game):
    log = str(write_log(tmp_path / "a.csv", game, "".join(f"-21,760,{t}\n" for t in range(10))))
    assert main(["compare", log]) == main(["plot", log, "--out", str(tmp_path / "a.png")]) == 2
    assert "Give --frame-skip 4" in capsys.readouterr().err
    assert main(["compare", log, "--frame-skip", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0]["steps"] == 7600
    with pytest.raises(breakout.InputError, match="frame_skip must be a whole number"):
        breakout.compare(log, frame_skip=0)


def test_a_log_that_went_on_after_a_restart_keeps_its_order(tmp_path):
    rows = "".join(f"{i},{i},{i if i <= 120 else i - 120}\n" for i in range(1, 201))
    curve = read_curve(write_log(tmp_path / "a.csv", "CartPole-v1", rows))
    assert (curve.scores[-1], curve.minutes[-1]) == (150.5, 200 / 60)


def test_logs_of_different_games_are_not_merged(tmp_path):
    write_log(tmp_path / "a.monitor.csv", "CartPole-v1", "9,9,1\n")
    write_log(tmp_path / "b.monitor.csv", "Acrobot-v1", "-99,99,1\n")
    with pytest.raises(breakout.InputError, match="logs of Acrobot-v1 and CartPole-v1"):
        breakout.compare(tmp_path)


def test_a_curve_is_the_mean_that_the_run_showed(tmp_path):
    """The first 50 games are the short ones, and have no fair mean."""
    rows = "".join(f"48,10,{i},{10 * i},0,{320 if i > 50 else ''}\n" for i in range(1, 201))
    (tmp_path / "monitor.csv").write_text(f"r,l,t,step,truncated,mean\n{rows}")
    curve = read_curve(tmp_path)
    assert (curve.steps[0], set(curve.scores)) == (510, {320})
    assert breakout.compare(tmp_path, score=300).rows[0]["steps_to_mark"] == 1000
