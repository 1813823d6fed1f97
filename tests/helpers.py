import json
import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import breakout
from breakout.games.actions import OneChoice
from breakout.games.statistics import Statistics
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.csv_files import read_log
from breakout.training.open_games import open_games
from breakout.training.user_code import UserCode

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
PROGRAM = [sys.executable, str(ROOT / "run_a3c.py")]
TOY = {"game": "toy_match", "threads": 2, "envs_per_thread": 4, "t_max": 8, "eval_every": 0}
TOY_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TOY.items()]
MIXED_NETWORK = """
from keras import layers, ops

def mixed(x):
    x = layers.Conv2D(4, 4, strides=4)(x)
    x = x + layers.DepthwiseConv2D(3, padding="same", activation="gelu")(x)
    x = layers.Concatenate()([layers.MaxPooling2D(7)(x), layers.AveragePooling2D(7)(x)])
    return ops.tanh(layers.LayerNormalization()(layers.Dense(12)(layers.Flatten()(x))))
"""
BOOK_SHAPES = [(8, 8, 4, 16), (4, 4, 16, 32), (2592, 256)]


def train_toy(folder, **changes):
    return breakout.train(run_dir=folder, verbose=False, **TOY | changes)


def run(*arguments, **options):
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **pipes, **options)


def with_modules(folder):
    """An environment in which the modules in `folder` shadow the installed ones."""
    return os.environ | {"PYTHONPATH": str(folder)}


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def has_saved_steps(folder):
    return (folder / "summary.json").exists() and summary(folder)["steps"] > 0


def monitor(folder):
    rows = read_log(folder / "monitor.csv")[1]
    return [{name: None if x != x else x for name, x in row.items()} for row in rows]  # NaN.


def scalars(folder):
    """Each tag's (step, value) points, as TensorBoard's own reader finds them in the files."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    found = {}
    for path in sorted(folder.glob("events.out.*")):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                found.setdefault(value.tag, []).append((event.step, value.simple_value))
    return found


def make_spec(preset="fast"):
    settings = breakout.Settings(preset=preset)
    actions = OneChoice(("NOOP", "FIRE", "RIGHT", "LEFT")[preset == "textbook" :])
    return AgentSpec(settings.game_spec, actions, preset, settings.normalise, preset == "lstm")


def make_agent(preset="fast"):
    """A Breakout agent with random weights, none of them zero."""
    from breakout.runtime import keras
    from breakout.training.build_agent import build_model

    settings = breakout.Settings(preset=preset, initializer="glorot")
    spec, random = make_spec(preset), np.random.default_rng(0)
    statistics = Statistics(random.uniform(0, 255, (84, 84)), random.uniform(2, 60, (84, 84)))
    frames = keras.Input((4, 84, 84), dtype="uint8", name="frames")
    model = build_model(settings, frames, spec.actions, statistics if spec.normalised else None)
    for weight in model.trainable_weights:
        weight.assign(random.normal(0, 0.04, weight.shape))
    return breakout.Agent(spec, model)


def make_parts(agent=None, **settings):
    from breakout.training.build_learner import Parts

    settings = breakout.Settings(**settings)
    return Parts(settings, agent or make_agent(settings.preset), UserCode().load, settings.threads)


def make_worker(agent=None, **settings):
    chosen = breakout.Settings(**settings)
    games = open_games(chosen, chosen.game_spec, 0, 0)
    return make_parts(agent, **settings).worker(games, np.random.default_rng(0))


def random_states(agent, count):
    """With a memory that is not blank, if the agent has one."""
    random, blank = np.random.default_rng(1), agent.blank_memory(count)
    names = [name for name in ("state_h", "state_c", "last_action", "last_reward") if name in blank]
    sizes = [blank[name].shape[1] for name in names]
    parts = np.split(random.random((count, sum(sizes)), np.float32), np.cumsum(sizes), axis=1)
    return {"observations": random_frames(count)} | dict(zip(names, parts, strict=False))


def random_batch(agent, count):
    from breakout.a3c.distributions import Categorical
    from breakout.a3c.rollout import Batch

    random, choices = np.random.default_rng(0), len(agent.spec.actions.names)
    policy = Categorical(np.zeros((count, choices), np.float32))
    targets = random.normal(-1, 0.2, (3, count)).astype(np.float32)
    return Batch(
        random_states(agent, count), policy, random.integers(choices, size=count), *targets
    )


def random_frames(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 4, 84, 84), np.uint8)


def write_keras2_file(path, kernel_shapes, version="2.0.4"):
    """The layout of Keras 2's `save_weights`. Returns the arrays, kernel then bias."""
    random, arrays = np.random.default_rng(0), []
    with h5py.File(path, "w") as file:
        names = ["input_1", *(f"layer_{9 - i}" for i in range(len(kernel_shapes)))]
        file.attrs["keras_version"] = np.bytes_(version)
        file.attrs["layer_names"] = np.array(names, "S")
        file.create_group("input_1").attrs["weight_names"] = []
        for name, shape in zip(names[1:], kernel_shapes, strict=True):
            group = file.create_group(name)
            group.attrs["weight_names"] = np.array([f"{name}/kernel:0", f"{name}/bias:0"], "S")
            for part, size in (("kernel", shape), ("bias", shape[-1:])):
                arrays.append(random.normal(0, 0.04, size).astype(np.float32))
                group[f"{name}/{part}:0"] = arrays[-1]
    return arrays
