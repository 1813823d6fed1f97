"""Where the policy looks: how much each pixel's departure from the usual picture sways it."""

import numpy as np
from scipy.ndimage import gaussian_filter

from breakout.agent.agent import Agent
from breakout.agent.forward import forward
from breakout.games.spec import STACK_SHAPE, Array
from breakout.runtime import Traced, tf


class Saliency:
    """Gradient times input, with a running average of the frames as the baseline."""

    def __init__(self, agent: Agent) -> None:
        def gradient(frames: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(frames)
                logits = forward(agent.variables, frames, memory)[0]
                preference = tf.reduce_max(logits) - tf.reduce_mean(logits)
            return tf.convert_to_tensor(tape.gradient(preference, frames))

        frames = tf.TensorSpec((None, *STACK_SHAPE))
        self._gradient = Traced(gradient, agent.device, frames, agent.memory_signature)
        self._usual: Array | None = None

    def heat(self, frames: Array, memory: Array) -> Array:
        """(84, 84) from 0 to 1, for a batch of one."""
        stack = frames.astype(np.float32)
        newest = stack[0, -1]
        self._usual = newest if self._usual is None else 0.95 * self._usual + 0.05 * newest
        sway = np.abs(self._gradient(stack, memory).numpy() * (stack - self._usual))
        heat: Array = gaussian_filter(sway.sum(axis=(0, 1)), sigma=2)
        return heat / max(float(heat.max()), 1e-9)
