"""The weights that a run starts from."""

import numpy as np

from breakout.agent.spec import HIDDEN_UNITS, AgentSpec, Weights
from breakout.games.batch import Games

STATISTICS_STEPS = 4000
DEVIATION_FLOOR = 2.0  # Grey levels. Keeps a pixel that never changed from being divided by 0.

# A small policy head starts every action equally likely.
_GAINS = {"conv1": 2**0.5, "conv2": 2**0.5, "dense": 2**0.5, "policy": 0.01}

# Turns four frames, oldest first, into their three differences and the newest frame.
_MOTION = np.eye(4, k=-1, dtype=np.float32) + np.diag(np.array([-1, -1, -1, 1], np.float32))


def pixel_statistics(games: Games, random: np.random.Generator) -> Weights:
    """Each pixel's mean and variance under random play. Leaves the games restarted.

    Dividing by these fades the fixed background and makes small moving things, such as the
    ball, stand out. No other choice speeds up learning as much.
    """
    frames = []
    for _ in range(-(-STATISTICS_STEPS // games.count)):
        games.step(random.integers(len(games.pipeline.action_names), size=games.count))
        frames.append(games.frames[:, -1].copy())
    games.restart()
    seen = np.concatenate(frames)
    deviation = seen.std(axis=0, dtype=np.float32) + DEVIATION_FLOOR
    return {"pixel_mean": seen.mean(axis=0, dtype=np.float32), "pixel_variance": deviation**2}


def initial_weights(spec: AgentSpec, random: np.random.Generator) -> Weights:
    """Orthogonal kernels for a network with normalised inputs, else Keras's default, Glorot."""
    from breakout.runtime import keras

    weights = {"motion_kernel": _MOTION} if spec.normalised else {}
    for name, shape in spec.trainable_shapes().items():
        seed = int(random.integers(2**31))
        if name.endswith("bias"):
            initializer = keras.initializers.Zeros()
        elif spec.normalised:
            initializer = keras.initializers.Orthogonal(_GAINS.get(name.split("_")[0], 1.0), seed)
        else:
            initializer = keras.initializers.GlorotUniform(seed)
        weights[name] = np.array(initializer(shape))
    if spec.recurrent:
        weights["lstm_bias"][HIDDEN_UNITS : 2 * HIDDEN_UNITS] = 1  # Start out remembering.
    return weights
