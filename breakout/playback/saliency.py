"""Where the policy looks: how much each pixel's departure from the usual picture sways it."""

import numpy as np
import scipy

from breakout.agent import Agent
from breakout.errors import InputError
from breakout.games.spec import Array, States
from breakout.runtime import tf
from breakout.speed.fusing import fused, split_at_prepared
from breakout.speed.traced import Traced


class Saliency:
    """Gradient times input, on the prepared picture, with its running average as the baseline."""

    def __init__(self, agent: Agent) -> None:
        prepare, body = split_at_prepared(agent.model)
        if len(prepare.outputs[0].shape) != 4:
            raise InputError("Saliency needs an agent that sees pictures. Leave out --saliency.")

        def gradient(states: States) -> tuple[tf.Tensor, tf.Tensor]:
            prepared = prepare(states["observations"])
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(prepared)
                logits = body([prepared, *(states[x.name] for x in body.inputs[1:])])[0]
                preference = tf.reduce_max(logits) - tf.reduce_mean(logits)
            return prepared, tape.gradient(preference, prepared, unconnected_gradients="zero")

        self._gradient = Traced(fused(gradient), agent.device, agent.signature(rows=1))
        self._usual: Array | None = None

    def heat(self, states: States) -> Array:
        """(84, 84) from 0 to 1, for a batch of one."""
        (seen,), (gradient,) = self._gradient.numpy(states)
        self._usual = seen if self._usual is None else 0.95 * self._usual + 0.05 * seen
        sway = np.abs(gradient * (seen - self._usual)).sum(axis=2)
        heat: Array = scipy.ndimage.gaussian_filter(sway, sigma=2)
        return heat / max(float(heat.max()), 1e-9)
