"""Puts an LSTM between the network's features and its heads, so that the agent has a memory.

A game's state then holds its memory too: the LSTM's state, the last action and the sign of the
last reward. All are zero when the game starts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from breakout.a3c.distributions import Distribution
from breakout.a3c.network import Initializer, Outputs, Tensor
from breakout.a3c.worker import Transition
from breakout.games.actions import Actions
from breakout.games.spec import Array, States
from breakout.runtime import keras, tf
from breakout.variants.many_games import ManyGamesWorker

UNITS = 256
LAST_STEP, STATE = ("last_action", "last_reward"), ("state_h", "state_c")


def add_lstm(x: Tensor, actions: Actions, init: Initializer) -> tuple[list[Tensor], list[Tensor]]:
    """The model's further inputs; and the LSTM's output, followed by its next state."""
    lstm = keras.layers.LSTM(
        UNITS, kernel_initializer=init(gain=1), return_state=True, unroll=True, name="lstm"
    )
    sizes = actions.policy_size, 1, UNITS, UNITS
    inputs = [
        keras.Input((n,), name=name) for name, n in zip(LAST_STEP + STATE, sizes, strict=True)
    ]
    x = keras.layers.Concatenate(name="with_last_step")([x, *inputs[:2]])
    x = keras.layers.Reshape((1, -1), name="one_step")(x)
    return inputs, list(lstm(x, initial_state=inputs[2:]))


class Recurrent:
    """Runs such a model: a step at a time to act, and over a rollout to learn."""

    def __init__(
        self,
        model: keras.Model,
        distribution: Callable[[Any], Distribution],
        heads: list[str],
        actions: Actions,
        speed_up: Callable[[keras.Function], Callable[[Any], Any]],
    ) -> None:
        self._distribution, self._heads, self._actions = distribution, heads, actions
        self._sizes = {x.name: x.shape[1] for x in model.inputs[1:]}
        self._whole = speed_up(keras.Function(model.inputs, model.outputs[:4]))
        joint = model.get_layer("with_last_step").output
        self._trunk = speed_up(keras.Function(model.inputs[:3], [joint, *model.outputs[4:]]))
        self._core = keras.Function([joint, *model.inputs[3:]], model.outputs[:4])

    def blank_memory(self, games: int) -> States:
        return {name: np.zeros((games, size), np.float32) for name, size in self._sizes.items()}

    def remember(self, outputs: Outputs, actions: Array, rewards: Array) -> States:
        """The memory to carry into the next step."""
        last_step = self._actions.as_vectors(actions), np.sign(rewards, dtype=np.float32)[:, None]
        return dict(zip(LAST_STEP, last_step, strict=True)) | outputs.extra

    def step(self, states: States) -> Outputs:
        inputs = [states[name] for name in ("observations", *LAST_STEP, *STATE)]
        policy, value, *state = self._whole(inputs)
        return Outputs(
            self._distribution(policy), value[:, 0], dict(zip(STATE, state, strict=True))
        )

    def unroll(self, steps: int, states: States) -> Outputs:
        """T steps of N games. The LSTM's later states are recomputed, for gradients to pass."""

        def by_step(rows: tf.Tensor) -> tf.Tensor:
            return tf.reshape(rows, [steps, -1, rows.shape[1]])

        def advance(last: list[tf.Tensor], now: tuple[tf.Tensor, tf.Tensor]) -> list[tf.Tensor]:
            features, continues = now
            return list(self._core([features, *(state * continues for state in last[2:])]))

        features, *extra = self._trunk([states[name] for name in ("observations", *LAST_STEP)])
        # A game's first step has a blank state, so this is 0 there and 1 elsewhere.
        continues = tf.sign(tf.reduce_max(tf.abs(states["state_c"]), axis=1, keepdims=True))
        first = [by_step(states[name])[0] for name in STATE]
        blanks = [tf.zeros([tf.shape(first[0])[0], x.shape[1]]) for x in self._core.outputs[:2]]
        policy, value, *_ = tf.scan(
            advance, (by_step(features), by_step(continues)), blanks + first, parallel_iterations=1
        )
        policy = self._distribution(tf.reshape(policy, [-1, policy.shape[2]]))
        return Outputs(policy, tf.reshape(value, [-1]), dict(zip(self._heads, extra, strict=True)))


@dataclass
class RecurrentWorker(ManyGamesWorker):
    network: Recurrent
    memory: States = field(default_factory=dict)

    def act(self, states: States) -> Transition:
        memory = self.memory or self.network.blank_memory(len(states["observations"]))
        at_start = self.games.at_start()[:, None]
        memory = {name: np.where(at_start, 0, x) for name, x in memory.items()}
        states, outputs, step = super().act(states | memory)
        self.memory = self.network.remember(outputs, step.actions, step.rewards)
        next_states = step.next_states | self.memory
        return Transition(states, outputs, step._replace(next_states=next_states))
