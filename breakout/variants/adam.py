"""Replaces RMSProp by Adam (Kingma and Ba, 2015), which suits a loss that is averaged."""

from breakout.runtime import keras


def adam_optimizer() -> keras.Optimizer:
    return keras.optimizers.Adam(epsilon=1e-5)
