"""Gradients of the loss, computed on a copy of the weights and so outside the lock."""

import contextlib
import functools
import math

from breakout.a3c.actor_critic import ActorCritic
from breakout.a3c.losses import LOSSES, Loss, Targets, entropy
from breakout.a3c.precision import in_bfloat16
from breakout.a3c.rollout import Batch
from breakout.errors import DivergedError
from breakout.runtime import Traced, has_bfloat16, keras, tf
from breakout.settings import Settings

Metrics = dict[str, float]
Tensors = list[tf.Tensor]  # One for each trainable weight.


class Learner:
    """Holds no state, so all threads share one."""

    def __init__(self, network: ActorCritic, settings: Settings) -> None:
        self._network, self._settings = network, settings
        weights = [tf.TensorSpec(variable.shape) for variable in network.variables]
        targets = Targets(tf.TensorSpec([None], tf.int32), *[tf.TensorSpec([None])] * 3)
        memory = tf.TensorSpec([None, None, network.memory_size])
        batch = Batch(network.frames_spec(), memory, targets)
        mixed = settings.bfloat16 and has_bfloat16(network.device)
        with in_bfloat16(network.model) if mixed else contextlib.nullcontext():
            self.phases = [
                Traced(functools.partial(self._differentiate, loss), network.device, weights, batch)
                for loss in LOSSES[settings.loss]
            ]

    def gradients(self, phase: int, weights: Tensors, batch: Batch) -> tuple[Tensors, Metrics]:
        """One loss's clipped gradients, and metrics for the logs."""
        gradients, terms = self.phases[phase](weights, batch)
        metrics = {name: float(term) for name, term in terms.items()}
        if not all(map(math.isfinite, metrics.values())):
            raise DivergedError("The loss or its gradient")
        for name in ("returns", "advantages"):  # For the explained variance over many batches.
            targets = getattr(batch.targets, name).astype(float)
            metrics[name], metrics[f"{name}_squared"] = targets.mean(), (targets**2).mean()
        return gradients, metrics

    def _differentiate(
        self, loss: Loss, weights: Tensors, batch: Batch
    ) -> tuple[Tensors, dict[str, tf.Tensor]]:
        network, settings = self._network, self._settings
        # XLA compiles for each size of batch, and one game's rollouts come in all sizes.
        prepare = network.prepare if settings.recipe.one_game else network.fused_prepare
        prepared = prepare(batch.frames)
        # In this scope the model's layers read `weights`, and not the shared variables.
        with keras.StatelessScope(zip(network.variables, weights, strict=True)):  # noqa: SIM117
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(weights)
                logits, values = network.unroll(prepared, batch.memory)
                total, terms = loss(logits, values, batch.targets, settings)
        gradients = tape.gradient(total, weights, unconnected_gradients="zero")
        norm = tf.linalg.global_norm(gradients)
        if settings.max_gradient_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, settings.max_gradient_norm, norm)
        terms |= {"gradient_norm": norm, "entropy": tf.reduce_mean(entropy(logits))}
        return gradients, terms
