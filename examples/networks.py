"""Two published networks, for `--network examples/networks.py:nature` and `:impala`.

A network function takes the prepared picture, (84, 84, 4), and returns a vector of features.
"""

from keras import KerasTensor, layers


def nature(x: KerasTensor) -> KerasTensor:
    """DQN's network (Mnih et al., 2015), which most A2C and PPO results use."""
    x = layers.Conv2D(32, 8, strides=4, activation="relu")(x)
    x = layers.Conv2D(64, 4, strides=2, activation="relu")(x)
    x = layers.Conv2D(64, 3, activation="relu")(x)
    return layers.Dense(512, activation="relu")(layers.Flatten()(x))


def impala(x: KerasTensor) -> KerasTensor:
    """IMPALA's ResNet of 15 convolutions (Espeholt et al., 2018). It is slow on a CPU.

    TensorFlow logs "remapper failed" for it: one of its optimisations is skipped, and no more.
    """
    for filters in (16, 32, 32):
        x = layers.Conv2D(filters, 3, padding="same")(x)
        x = layers.MaxPooling2D(3, strides=2, padding="same")(x)
        for _ in range(2):
            y = layers.Conv2D(filters, 3, padding="same")(layers.ReLU()(x))
            y = layers.Conv2D(filters, 3, padding="same")(layers.ReLU()(y))
            x = layers.Add()([x, y])
    return layers.Dense(256, activation="relu")(layers.Flatten()(layers.ReLU()(x)))
