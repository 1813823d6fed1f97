"""The one model that all workers share, with its optimizers and its lock."""

import functools

import numpy as np

from breakout.a3c import lookahead
from breakout.a3c.actor_critic import ActorCritic, Decision
from breakout.a3c.learner import Metrics, Tensors
from breakout.a3c.lock import ModelLock
from breakout.a3c.losses import LOSSES
from breakout.a3c.optimizers import OPTIMIZERS
from breakout.games.spec import Array
from breakout.runtime import Traced, fused, keras, tf
from breakout.settings import Settings


class SharedModel:
    """Everything is built and traced here, before any worker starts."""

    def __init__(self, network: ActorCritic, settings: Settings, ahead: int = 0) -> None:
        """`ahead` is how many updates ahead the workers take their gradients: see `lookahead`."""
        self.network, self._ahead = network, ahead
        self.lock = ModelLock()
        self.version = 0  # How many updates the weights have had.
        self._forecast: Tensors = []
        self._decide = network.trace(settings.envs_per_thread)
        if settings.recipe.one_game:
            self._decide_many = network.trace()
        self._read = Traced(self._weights, network.device)
        # Each loss has an optimizer of its own, as the chapter's actor and critic do.
        self.optimizers = [OPTIMIZERS[settings.optimizer]() for _ in LOSSES[settings.loss]]
        self._updates = [self._trace_update(optimizer) for optimizer in self.optimizers]

    def compile_updates(self) -> None:
        """XLA compiles at the first call, so make one at a rate of 0, which moves no weight."""
        for update, optimizer in zip(self._updates, self.optimizers, strict=True):
            update.warm_up(keeping=optimizer.variables)

    def decide(self, frames: Array, memory: Array) -> Decision:
        with self.lock.reading():
            return self._decide(frames, memory)

    def values(self, frames: Array) -> Array:
        """The values of a one-game rollout's states."""
        with self.lock.reading():
            return self._decide_many(frames, self.network.blank_memory(len(frames))).values

    def snapshot(self) -> tuple[Tensors, int]:
        """A copy of the weights, or of their forecast, that no update changes; and its version."""
        with self.lock.reading():
            return self._forecast or self._read(), self.version

    def apply(
        self, phase: int, gradients: Tensors, rate: float, version: int, max_staleness: int = -1
    ) -> Metrics:
        """Apply gradients taken at `version`, unless over `max_staleness` updates came between."""
        with self.lock.writing():
            staleness = self.version - version
            if 0 <= max_staleness < staleness:
                return {"dropped_gradients": 1}
            rate *= lookahead.warm_up(self.version, self._ahead)
            self._forecast = self._updates[phase](gradients, np.float32(rate))
            self.version += 1
        return {"dropped_gradients": 0, "gradient_staleness": staleness}

    def _weights(self) -> Tensors:
        # TensorFlow copies a variable when it is next written, so reading costs almost nothing.
        return [variable.value.read_value() for variable in self.network.variables]

    def _update(self, optimizer: keras.Optimizer, gradients: Tensors, rate: tf.Tensor) -> Tensors:
        before = self._weights()
        optimizer.learning_rate = rate
        optimizer.apply(gradients, self.network.variables)
        pairs = zip(before, self._weights(), strict=True)
        return [lookahead.forecast(*pair, self._ahead) for pair in pairs] if self._ahead else []

    def _trace_update(self, optimizer: keras.Optimizer) -> Traced:
        with tf.device(self.network.device):
            optimizer.build(self.network.variables)
        gradients = [tf.TensorSpec(variable.shape) for variable in self.network.variables]
        update = fused(functools.partial(self._update, optimizer))
        return Traced(update, self.network.device, gradients, tf.TensorSpec([]))
