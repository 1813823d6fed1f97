import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import breakout
from breakout.cli import main
from breakout.runtime import tf
from breakout.storage.checkpoint import read_checkpoint
from breakout.storage.loading import open_model
from tests.helpers import BOOK_SHAPES, ROOT, random_frames, scalars, write_keras2_file

BOOK = ROOT.parent / "shared" / "textbook"
ACTOR, CRITIC = [*BOOK_SHAPES, (256, 3)], [*BOOK_SHAPES, (256, 1)]


def test_converted_weights_compute_the_chapters_function(tmp_path, capsys):
    actor = write_keras2_file(tmp_path / "a3c_actor.h5", ACTOR, "2.2.5")
    critic = write_keras2_file(tmp_path / "a3c_critic.h5", CRITIC, "2.2.5")
    command = ["convert", str(tmp_path / "a3c_actor.h5"), "--out", str(tmp_path / "a.keras")]
    assert main(command) == 0
    assert "with anti-aliasing, since Keras 2.2.5" in capsys.readouterr().out
    assert main(command) == 2, "an existing file is not replaced unasked"

    frames = random_frames(2)
    x = np.float32(frames[:, ::-1].transpose(0, 2, 3, 1) / 255)  # Newest first, channels last.
    x = tf.nn.relu(tf.nn.conv2d(x, actor[0], 4, "VALID") + actor[1])
    x = tf.nn.relu(tf.nn.conv2d(x, actor[2], 2, "VALID") + actor[3]).numpy()
    x = np.maximum(x.reshape(2, -1) @ actor[4] + actor[5], 0)
    agent = breakout.load_agent(tmp_path / "a.keras")
    decision = agent.decide(frames)
    expected = tf.nn.log_softmax(x @ actor[6] + actor[7])
    np.testing.assert_allclose(decision.log_policy, expected, atol=1e-5)
    np.testing.assert_allclose(decision.values, (x @ critic[6] + critic[7])[:, 0], atol=1e-5)
    assert agent.spec.game.anti_aliasing


@pytest.mark.parametrize(
    ("version", "flag", "chosen"),
    [("2.0.4", None, False), ("2.2.4", None, False), ("2.2.5", None, True), ("2.10.0", None, True),
     ("2.0.4", True, True), ("2.2.5", False, False)],
)  # fmt: skip
def test_the_resize_follows_the_keras_version_or_the_flag(tmp_path, version, flag, chosen):
    write_keras2_file(tmp_path / "actor.h5", ACTOR, version)
    model = open_model(tmp_path / "actor.h5", flag)
    assert model.spec.game.anti_aliasing is chosen
    assert not model.spec.has_critic
    assert "No critic" in model.note


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (CRITIC, "critic, which cannot play alone"),
        ([(8, 8, 4, 32), (4, 4, 32, 64), (3, 3, 64, 64), (3136, 512), (512, 3)], "DQN"),
        ([(4, 24), (24, 2)], "another network"),
    ],
)
def test_other_files_are_named(tmp_path, shapes, message):
    write_keras2_file(tmp_path / "x.h5", shapes)
    with pytest.raises(breakout.InputError, match=message):
        open_model(tmp_path / "x.h5")


def test_hdf5_without_weights(tmp_path):
    h5py.File(tmp_path / "x.h5", "w").close()
    with pytest.raises(breakout.InputError, match="no Keras weights"):
        open_model(tmp_path / "x.h5")


@given(length=st.integers(4, 2_600_000))
def test_a_file_cut_anywhere_is_refused(tmp_path, length):
    whole = tmp_path / "whole.h5"
    if not whole.exists():
        write_keras2_file(whole, ACTOR)
    (tmp_path / "cut.h5").write_bytes(whole.read_bytes()[:length])
    with pytest.raises(breakout.InputError, match="cut short"):
        open_model(tmp_path / "cut.h5")


@pytest.mark.slow
def test_training_continues_from_an_actor_file(tmp_path, capsys):
    path, folder = tmp_path / "actor.h5", tmp_path / "run"
    arrays = write_keras2_file(path, ACTOR, "2.2.5")
    with pytest.raises(breakout.InputError, match="Use --preset textbook"):
        breakout.train(init_from=path, preset="fast", run_dir=folder)
    breakout.train(
        init_from=path, run_dir=folder, threads=1, steps=60, max_game_steps=25, eval_every=0
    )
    first = read_checkpoint(min((folder / "checkpoints").iterdir()))
    np.testing.assert_array_equal(first.weights["dense_kernel"], arrays[4])
    assert (first.spec.preset, first.spec.game.anti_aliasing) == ("textbook", True)
    assert "episode: 1   score: 0.0   step: 25" in capsys.readouterr().out
    assert [step for step, _ in scalars(folder)["Total Reward/Episode"]] == [1, 2]
    assert scalars(folder)["Duration/Episode"][0][1] == 25
    assert 1 / 3 < scalars(folder)["Average Max Prob/Episode"][0][1] < 1


@pytest.mark.skipif(not BOOK.is_dir(), reason=f"the book's own weights are not in {BOOK}")
@pytest.mark.parametrize(("number", "anti_aliasing"), [(4, False), (5, True)])
@pytest.mark.slow
def test_the_books_own_weights_play_well(number, anti_aliasing):
    agent = breakout.load_agent(BOOK / f"breakout_a3c_{number}_actor.h5")
    assert agent.spec.has_critic
    assert agent.spec.game.anti_aliasing is anti_aliasing
    # With the wrong resize they score about 50.
    assert breakout.evaluate(agent, episodes=3, greedy=True, idle_steps=300).mean > 120
