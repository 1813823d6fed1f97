"""Where the policy looks: how much each pixel's departure from the usual picture sways it."""

import numpy as np
import scipy

from breakout.agent import Agent
from breakout.errors import InputError
from breakout.games.spec import Array
from breakout.runtime import Traced, tf


class Saliency:
    """Gradient times input, on the prepared picture, with its running average as the baseline."""

    def __init__(self, agent: Agent) -> None:
        network = agent.network
        if len(network.prepare.outputs[0].shape) != 4:
            raise InputError("Saliency needs an agent that sees pictures. Leave out --saliency.")

        def gradient(frames: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            prepared = network.prepare(frames)
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(prepared)
                logits = network.step(prepared, memory)[0]
                preference = tf.reduce_max(logits) - tf.reduce_mean(logits)
            return prepared, tape.gradient(preference, prepared, unconnected_gradients="zero")

        memory = tf.TensorSpec((None, network.memory_size))
        self._gradient = Traced(gradient, agent.device, network.frames_spec(), memory)
        self._usual: Array | None = None

    def heat(self, frames: Array, memory: Array) -> Array:
        """(84, 84) from 0 to 1, for a batch of one."""
        seen, gradient = (tensor.numpy()[0] for tensor in self._gradient(frames, memory))
        self._usual = seen if self._usual is None else 0.95 * self._usual + 0.05 * seen
        sway = np.abs(gradient * (seen - self._usual)).sum(axis=2)
        heat: Array = scipy.ndimage.gaussian_filter(sway, sigma=2)
        return heat / max(float(heat.max()), 1e-9)
