import pickle
import shutil
import zipfile

import h5py
import numpy as np
import pytest

import breakout
from breakout.storage.loading import open_model
from tests.helpers import BOOK_SHAPES, random_frames, write_keras2_file


def archive(*members):
    def write(path):
        with zipfile.ZipFile(path, "w") as file:
            for member in members:
                file.writestr(member, "placeholder")

    return write


def holding(content):
    return lambda path: path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.zip", archive("data", "policy.pth", "_stable_baselines3_version"), "Stable-Baselines3"),
        ("a.keras", archive("data", "_stable_baselines3_version"), "Stable-Baselines3"),
        ("a.tar", archive("archive/data.pkl"), "PyTorch"),
        ("a.pkl", holding(pickle.dumps({"a": 1})), "pickle, which is never opened"),
        ("a.ONNX", holding(b"\x08\x07"), "ONNX"),
        ("a.npz", archive("header.npy"), "only resume reads"),
        ("a.zip", archive("run/model.keras"), "unpack it"),
        ("a.h5", lambda path: write_keras2_file(path, [*BOOK_SHAPES, (256, 6)]), "6 actions"),
        ("notes.txt", holding(b"hello"), "neither"),
    ],
)
def test_a_file_is_named_without_useless_advice(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(breakout.InputError, match=message) as refusal:
        open_model(tmp_path / name)
    assert not any(word in str(refusal.value).lower() for word in ("rename", "download"))


@pytest.mark.parametrize(
    "name", ["", "model", "model.index", "model.data-00000-of-00001", "checkpoint"]
)
def test_a_tensorflow_checkpoint_is_named_by_any_of_its_parts(tmp_path, name):
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "model"')
    for part in ("index", "data-00000-of-00001"):
        (tmp_path / f"model.{part}").write_bytes(b"\0\0placeholder")
    with pytest.raises(breakout.InputError, match="TensorFlow checkpoint"):
        open_model(tmp_path / name)


def test_a_file_opens_whatever_its_suffix(finished_run, tmp_path):
    expected = breakout.load_agent(finished_run).decide(random_frames(1))
    for name in ("A.KERAS", "agent.h5"):
        agent = breakout.load_agent(shutil.copy(finished_run / "model.keras", tmp_path / name))
        np.testing.assert_equal(agent.decide(random_frames(1)), expected)
    write_keras2_file(tmp_path / "B_ACTOR.H5", [*BOOK_SHAPES, (256, 3)])
    write_keras2_file(tmp_path / "B_CRITIC.H5", [*BOOK_SHAPES, (256, 1)])
    assert open_model(tmp_path / "B_ACTOR.H5").spec.has_critic


def test_both_heads_in_one_file_play(tmp_path):
    arrays = write_keras2_file(
        tmp_path / "model.h5", [*BOOK_SHAPES, (256, 3), (256, 1)], "2.2.4-tf"
    )
    agent = breakout.load_agent(tmp_path / "model.h5")
    np.testing.assert_equal(agent.model.get_weights()[2:], arrays[2:])
    assert agent.spec.has_critic
    assert breakout.evaluate(agent, episodes=1, max_steps=5).lengths == [5]


def test_the_chapters_actor_as_keras_3_saves_weights(tmp_path):
    arrays = write_keras2_file(tmp_path / "old.h5", [*BOOK_SHAPES, (256, 3)])
    with h5py.File(tmp_path / "actor.weights.h5", "w") as file:
        file.create_group("layers/flatten/vars")
        for index, array in enumerate(arrays):
            layer = ("conv2d", "conv2d_1", "dense", "dense_1")[index // 2]
            file[f"layers/{layer}/vars/{index % 2}"] = array
    np.testing.assert_equal(*(open_model(path).weights for path in tmp_path.iterdir()))
