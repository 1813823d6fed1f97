"""Runs the Keras model: a step at a time to act, and over a rollout to learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from breakout.games.spec import Array
from breakout.runtime import Traced, fused, keras, tf, without_lone_rows


class Decision(NamedTuple):
    log_policy: Array  # (N, actions) logarithms of the probabilities
    values: Array  # (N,)
    state: Array  # (N, 512) for the LSTM: its output, then its cell. Otherwise (N, 0).


def sample_actions(log_policy: Array, random: np.random.Generator) -> Array:
    """Draw an action per row. The largest of log p plus Gumbel noise is distributed as p."""
    actions: Array = np.argmax(log_policy + random.gumbel(size=log_policy.shape), axis=-1)
    return actions


class ActorCritic:
    """The model, cut into parts that share its layers.

    A game's memory is one row: the LSTM's state, the last action (one-hot) and the last reward's
    sign. Without an LSTM the row is empty.
    """

    def __init__(self, model: keras.Model, device: str = "/CPU:0") -> None:
        self.model, self.device = model, device
        frames, *recalled = model.inputs
        outputs = {layer.name: layer.output for layer in model.layers}
        # Files of format 1 end their input layers under the other two names.
        ends = [outputs[end] for end in ("prepared", "motion", "channels_last") if end in outputs]
        prepared = ends[0] if ends else frames
        self.prepare = keras.Function(frames, prepared)
        self.fused_prepare = fused(lambda frames: self.prepare(frames))
        self.body = keras.Function([prepared, *recalled], model.outputs)
        if recalled:
            self.trunk = keras.Function([prepared, *recalled[:2]], outputs["with_last_step"])
            self.core = keras.Function([outputs["with_last_step"], *recalled[2:]], model.outputs)

        learning = [layer for layer in model.layers if layer not in self.prepare.operations]
        self.variables = list({id(v): v for x in learning for v in x.trainable_weights}.values())
        self._sizes = [tensor.shape[1] for tensor in recalled[2:] + recalled[:2]]
        self.memory_size = sum(self._sizes)

    def blank_memory(self, games: int) -> Array:
        return np.zeros((games, self.memory_size), np.float32)

    def remember(self, state: Array, actions: Array, rewards: Array) -> Array:
        """The memory to carry into the next step. The caller blanks it where a game ended."""
        if not self.memory_size:
            return self.blank_memory(len(state))
        last_action = np.eye(self._sizes[-2])[actions]
        return np.column_stack([state, last_action, np.sign(rewards)]).astype(np.float32)

    def frames_spec(self, count: int | None = None) -> tf.TensorSpec:
        return tf.TensorSpec((count, *self.model.inputs[0].shape[1:]), self.model.inputs[0].dtype)

    def step(self, prepared: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """One step of N games: logits (N, actions), values (N,) and the LSTM's next state."""
        parts = tf.split(memory, self._sizes, axis=1) if self.memory_size else []
        logits, values, *state = without_lone_rows(self.body, [prepared, *parts[-2:], *parts[:-2]])
        return logits, values[:, 0], tf.concat(state, axis=1) if state else memory

    def unroll(self, prepared: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """T steps of N games, as T * N rows: logits and values. `memory` is (T, N, its size).

        Only the first step's state is read. The rest are recomputed, for gradients to pass through.
        """
        rows = tf.reshape(memory, [tf.shape(prepared)[0], self.memory_size])
        if not self.memory_size:
            return self.step(prepared, rows)[:2]
        features = without_lone_rows(self.trunk, [prepared, *tf.split(rows, self._sizes, 1)[-2:]])
        features = tf.reshape(features, [tf.shape(memory)[0], -1, features.shape[1]])
        *states, last_actions, _ = tf.split(memory, self._sizes, axis=2)
        # A game's first step has no last action, so this is 0 there and 1 elsewhere.
        continues = tf.reduce_sum(last_actions, axis=2, keepdims=True)
        logits, values, *_ = tf.scan(
            lambda last, now: list(self.core([now[0], *(state * now[1] for state in last[2:])])),
            (features, continues),
            initializer=[last_actions[0], continues[0], *(state[0] for state in states)],
            parallel_iterations=1,
        )
        return tf.reshape(logits, [-1, logits.shape[2]]), tf.reshape(values, [-1])

    def trace(self, games: int | None = None) -> Callable[[Array, Array], Decision]:
        """A function from frames and memory to a `Decision`. Given `games`, XLA speeds it up."""
        prepare = self.fused_prepare if games and games > 1 else self.prepare

        def infer(frames: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, ...]:
            logits, values, state = self.step(prepare(frames), memory)
            return tf.nn.log_softmax(logits), values, state

        signature = self.frames_spec(games), tf.TensorSpec((games, self.memory_size))
        traced = Traced(fused(infer) if games == 1 else infer, self.device, *signature)
        return lambda frames, memory: Decision(*(x.numpy() for x in traced(frames, memory)))
