"""Gradients of a preset's losses, computed on a copy of the weights and so outside the lock."""

import functools
import math

from breakout.agent.agent import Agent
from breakout.agent.forward import Tensors, unroll
from breakout.config import Settings
from breakout.errors import DivergedError
from breakout.learning.losses import LOSSES, Loss, Targets, Terms, entropy
from breakout.runtime import Traced, tf
from breakout.training.rollout import Batch


class Learner:
    """Holds no state, so all threads share one."""

    def __init__(self, agent: Agent, settings: Settings) -> None:
        self._settings = settings
        self._trainable = list(agent.spec.trainable_shapes())
        names = settings.recipe.phases
        if settings.as_printed:
            names = ("actor", "printed_critic")
        per_step = tf.TensorSpec([None], tf.float32)
        signature = (
            {name: tf.TensorSpec(shape) for name, shape in agent.spec.weight_shapes().items()},
            agent.frames_signature,
            tf.TensorSpec([None, None, agent.spec.memory_size]),
            Targets(tf.TensorSpec([None], tf.int32), per_step, per_step, per_step),
        )
        self.phases = [
            Traced(functools.partial(self._differentiate, LOSSES[name]), agent.device, *signature)
            for name in names
        ]

    def gradients(
        self, phase: int, weights: Tensors, batch: Batch
    ) -> tuple[Tensors, dict[str, float]]:
        """One phase's clipped gradients, and figures for the logs."""
        frames, memory, *targets = batch
        gradients, terms = self.phases[phase](weights, frames, memory, Targets(*targets))
        figures = {name: float(term) for name, term in terms.items()}
        if not all(map(math.isfinite, figures.values())):
            raise DivergedError("The loss or its gradient")
        return gradients, figures

    def _differentiate(
        self, loss: Loss, weights: Tensors, frames: tf.Tensor, memory: tf.Tensor, targets: Targets
    ) -> tuple[Tensors, Terms]:
        trainable = [weights[name] for name in self._trainable]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(trainable)
            logits, values = unroll(weights, frames, memory)
            total, terms = loss(logits, values, targets, self._settings.entropy_weight)
        gradients = tape.gradient(total, trainable, unconnected_gradients="zero")
        norm = tf.linalg.global_norm(gradients)
        if self._settings.max_gradient_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._settings.max_gradient_norm, norm)
        terms |= {"gradient_norm": norm, "entropy": tf.reduce_mean(entropy(logits))}
        return dict(zip(self._trainable, gradients, strict=True)), terms
