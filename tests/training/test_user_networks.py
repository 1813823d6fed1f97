import numpy as np
import pytest

import breakout
from breakout import InputError, Settings
from breakout.cli import main
from breakout.games.actions import OneChoice
from breakout.runtime import keras, tf
from breakout.storage.checkpoint import read_checkpoint
from breakout.training.build_agent import build_model, check_trainable
from breakout.training.user_code import run_file
from tests.helpers import MIXED_NETWORK, ROOT, TOY_FLAGS, random_frames, train_toy

layers = keras.layers


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [[], ["--preset=lstm"], ["--preset=paper", "--envs-per-thread=1"]]
)
def test_every_layer_trains_and_the_run_outlives_its_source(tmp_path, flags, capsys):
    source, run = tmp_path / "내 network.py", tmp_path / "run"
    source.write_text(MIXED_NETWORK)
    command = [*TOY_FLAGS, *flags, "--steps=64", f"--run-dir={run}"]
    assert main([*command, "--network", f"{source}:mixed"]) == 0
    first, last = (read_checkpoint(path) for path in sorted(run.glob("checkpoints/*")))
    trained = [name for name in first.weights if not name.startswith(("pixel", "frame"))]
    assert any("depthwise" in name for name in trained)
    assert all((first.weights[name] != last.weights[name]).any() for name in trained)

    source.write_text("raise SystemExit('a stored run must not run this')")
    assert main(["--config", str(run / "config.toml"), f"--run-dir={tmp_path / 'again'}"]) == 2
    assert "never run code" in capsys.readouterr().err
    source.unlink()
    (run / "model.keras").unlink()
    assert breakout.resume(run, steps=160, verbose=False).progress.steps >= 160
    assert breakout.evaluate(run, episodes=2).lengths == [10, 10]


@keras.saving.register_keras_serializable()
class Doubler(layers.Layer):
    def call(self, x):
        return 2 * x


def swish_of_ours(x):
    return x * keras.ops.sigmoid(x)


def frames():
    return keras.Input((4, 84, 84), dtype="uint8")


def after_pooling(make_layer):
    return lambda x: make_layer()(layers.GlobalAveragePooling2D()(x))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda x: 1 / 0, r"ZeroDivisionError.*test_user_networks.py"),
        (lambda: None, "takes 0 positional arguments"),
        (lambda x: None, "not NoneType"),
        (lambda x: x, r"\(None, 84, 84, 4\). End it with Flatten"),
        (lambda x: tf.reduce_mean(x, (1, 2)), "KerasTensor cannot be used"),
        (after_pooling(lambda: layers.Lambda(lambda x: x + 1)), "uses Lambda"),
        (after_pooling(Doubler), "uses Doubler"),
        (after_pooling(lambda: layers.Dense(3, activation=swish_of_ours)), "swish_of_ours"),
        (after_pooling(lambda: layers.Dropout(0.1)), "Dropout layer"),
        (after_pooling(layers.BatchNormalization), "BatchNormalization layer"),
        (after_pooling(lambda: layers.GaussianNoise(0.1)), "GaussianNoise layer"),
        (after_pooling(lambda: layers.Dense(3, kernel_regularizer="l2")), "regularizer"),
        (
            lambda x: layers.Dense(900, kernel_initializer="zeros")(layers.Flatten()(x)),
            "would be over",
        ),
    ],
)
def test_a_network_that_cannot_work_is_refused_with_the_cause(network, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train_toy(tmp_path, network=network, normalise=False, steps=1)


def test_a_refused_network_leaves_the_folder_free_and_a_function_is_taken(tmp_path):
    (tmp_path / "mine.py").write_text(MIXED_NETWORK)
    for network, message in {
        f"{tmp_path}/mine.py:mixd": "Did you mean mixed",
        f"{tmp_path}/mine.py": "FILE.py:FUNCTION",
        f"{tmp_path}/absent.py:mixed": "no file",
    }.items():
        with pytest.raises(InputError, match=message):
            train_toy(tmp_path / "run", network=network)
    train_toy(tmp_path / "run", network=after_pooling(lambda: layers.Dense(7)), steps=1)
    assert breakout.load_agent(tmp_path / "run").get_weights()["policy_kernel"].shape == (7, 2)


@pytest.mark.parametrize(("name", "convolutions"), [("nature", 3), ("impala", 15)])
def test_the_example_networks(name, convolutions):
    network = run_file(f"{ROOT}/examples/networks.py:{name}")
    model = build_model(Settings(), frames(), OneChoice(("0", "1")), None, network)
    check_trainable(model)
    assert sum(isinstance(layer, layers.Conv2D) for layer in model.layers) == convolutions


def test_an_agent_fine_tuned_in_plain_keras_comes_back(finished_run, tmp_path, capsys):
    model, batch = keras.models.load_model(finished_run / "model.keras"), random_frames(4)
    before = model(batch)[1].numpy()
    model.compile("sgd", ["mse", lambda wanted, value: keras.ops.abs(wanted - value)])
    model.train_on_batch(batch, [np.zeros((4, 2)), before + 5])
    tuned, out = str(tmp_path / "tuned.keras"), str(tmp_path / "agent.keras")
    model.save(tuned)

    assert main(["eval", tuned]) == 2
    assert f"convert {tuned} --like MODEL --out" in capsys.readouterr().err
    assert (
        main(["convert", tuned, "--like", str(ROOT / "models/breakout.keras"), "--out", out]) == 2
    )
    assert "must take" in capsys.readouterr().err
    assert main(["convert", tuned, "--like", str(finished_run), "--out", out]) == 0
    values = breakout.load_agent(out).decide(batch).values
    assert np.abs(values - before[:, 0]).min() > 0.01
    np.testing.assert_allclose(values, model(batch)[1][:, 0], rtol=1e-4)
    assert breakout.evaluate(out, episodes=1).lengths == [10]
