import dataclasses

import av
import numpy as np
import pytest

import breakout
from breakout.games.actions import OneChoice
from breakout.playback.panel import Bars, Moment, draw
from breakout.playback.player import pictures
from breakout.playback.video import write_video
from breakout.settings.rules import Rules
from tests.helpers import make_spec, train_toy


def decode(path):
    with av.open(str(path)) as video:
        frames = list(video.decode(video=0))
        return [f.to_ndarray(format="rgb24") for f in frames], [f.time for f in frames]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["mp4", "gif"])
def test_a_video_holds_the_pictures_at_true_speed(shipped, tmp_path, suffix):
    path = breakout.record(shipped, tmp_path / f"새 폴더/a b.{suffix}", max_steps=31)
    frames, times = decode(path)
    assert len(frames) == 31
    assert times[30] - times[0] == pytest.approx(2, abs=0.02)
    expected = list(pictures(shipped, Rules(1, max_steps=31)))
    assert np.abs(frames[-1].astype(int) - expected[-1]).mean() < 5
    if suffix == "mp4":
        content = path.read_bytes()
        assert content.index(b"moov") < content.index(b"mdat"), "browsers need the index first"
        with av.open(str(path)) as video:
            stream = video.streams.video[0]
            assert (stream.codec.name, stream.pix_fmt) == ("h264", "yuv420p")


def test_ctrl_c_keeps_what_was_recorded(tmp_path):
    def interrupted():
        yield from np.zeros((5, 32, 32, 3), np.uint8)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(interrupted(), tmp_path / "part.mp4")
    assert len(decode(tmp_path / "part.mp4")[0]) == 5


def test_saliency_marks_a_small_part_of_the_game(shipped):
    rules = Rules(1, max_steps=20)
    *_, plain = pictures(shipped, rules, plain=True)
    *_, marked = pictures(shipped, rules, plain=True, saliency=True)
    assert plain.shape == (420, 320, 3)
    assert 0.001 < (np.abs(marked.astype(int) - plain).max(axis=2) > 40).mean() < 0.2


@pytest.mark.parametrize("actions", [3, 18])
def test_everything_that_the_panel_is_given_shows(actions):
    spec = dataclasses.replace(make_spec(), actions=OneChoice(("DOWNRIGHTFIRE",) * actions))
    screen, frame = np.zeros((210, 160, 3), np.uint8), np.zeros((84, 84), np.uint8)
    bars = Bars("title", spec.actions.names, np.full(actions, 1 / actions), 0)
    moment = Moment(screen, frame, bars, [0.5, 1.0], 7, None)
    policies = bars._replace(lengths=np.eye(actions)[1]), bars._replace(played=1)
    changes = [("frame", frame + 9), ("score", 7.25), ("values", [0.1, 1.0])]
    for name, value in [*changes, *(("policy", policy) for policy in policies)]:
        changed = draw(moment._replace(**{name: value}), spec, plain=False)
        assert (changed != draw(moment, spec, plain=False)).any(), name


@pytest.mark.slow
def test_training_records_clips(tmp_path):
    train_toy(tmp_path, steps=64, eval_every=1000, eval_episodes=1, eval_video=True)
    assert len(decode(next((tmp_path / "clips").iterdir()))[0]) == 10


def test_a_gif_of_a_fast_game_lasts_as_long_as_the_game(tmp_path):
    steps = (np.full((32, 32, 3), 2 * step, np.uint8) for step in range(121))
    _, times = decode(write_video(steps, tmp_path / "fast.gif", rate=120))
    assert times[-1] == pytest.approx(1, abs=0.05)


def test_a_recording_refuses_a_stall_limit_of_zero(shipped, tmp_path):
    with pytest.raises(breakout.InputError, match="stall_seconds"):
        breakout.record(shipped, tmp_path / "a.gif", max_steps=2, stall_seconds=0)
