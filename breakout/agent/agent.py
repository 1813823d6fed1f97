"""An agent: a Keras model, and the description of the game that it plays."""

import dataclasses
import functools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from breakout.a3c.distributions import Categorical
from breakout.a3c.network import Network, Outputs, as_network
from breakout.agent.environment import AgentEnv
from breakout.agent.observations import checked
from breakout.agent.weights import rebuild, variables_by_name
from breakout.errors import DivergedError
from breakout.games.batch import Limits
from breakout.games.kinds import with_sticky
from breakout.games.spec import Array, States
from breakout.runtime import keras, tf
from breakout.settings.presets import IDLE_STEPS, MAX_GAME_STEPS
from breakout.settings.values import Count, Number
from breakout.speed.fusing import fused, speed_up, split_at_prepared
from breakout.speed.traced import Traced, signature_of
from breakout.storage import keras_file
from breakout.storage.agent_spec import AgentSpec, Weights, all_finite
from breakout.storage.files import PathLike, explaining_disk_errors, output_path, write_atomically
from breakout.storage.migrations import upgrade_model
from breakout.variants.lstm import Recurrent

HEAD_PREFIX = "head_"  # Begins the name of an extra head's last layer.


class Decision(NamedTuple):
    log_policy: Array  # (N, actions) logarithms of the probabilities
    values: Array  # (N,)


class Agent:
    """A policy and a critic for one game. `model` is an ordinary Keras model, and is what runs."""

    def __init__(
        self, spec: AgentSpec, weights: Weights | keras.Model, device: str = "/CPU:0"
    ) -> None:
        """`weights` are arrays for the network that `spec` describes, or a whole model."""
        with tf.device(device):
            model = rebuild(spec.architecture, weights) if isinstance(weights, dict) else weights
        upgrade_model(model)
        for layer in split_at_prepared(model)[0].operations:
            if getattr(layer, "trainable_weights", None):
                layer.trainable = False  # The layers up to `prepared` are fixed.
        self.model, self.device, self.variables = model, device, variables_by_name(model)
        self.spec = dataclasses.replace(spec, architecture=model.to_json())

        further = model.output_names[4 if spec.recurrent else 2 :]
        heads = [name.removeprefix(HEAD_PREFIX) for name in further]
        self.lstm: Recurrent | None = None
        if spec.recurrent:
            self.lstm = Recurrent(model, Categorical, heads, spec.actions, speed_up)
        self._network = (
            self.lstm.step if self.lstm else as_network(speed_up(model), Categorical, heads)
        )
        self._outputs: Network | None = None
        self._random = np.random.default_rng()
        self._last_step: tuple[Outputs, Array, Array] | None = None  # With its action and reward.

    def act(self, observation: Array, *, greedy: bool = False, reward: float | None = None) -> Any:
        """The action for one observation, sampled from the policy unless `greedy`.

        An LSTM must hear of each reward and each new game. `make_env`'s environment tells it.
        With another, pass the last `reward` here, and call `reset` between games.
        """
        observations = checked(observation, self.spec, self.model.inputs[0].dtype, batched=False)
        if reward is not None and self._last_step:
            self.note_step(self._last_step[1], np.array([reward]))
        memory = self.remember(*self._last_step) if self._last_step else self.blank_memory(1)
        outputs = self.outputs({"observations": observations} | memory)
        policy = outputs.policy
        actions = np.asarray(policy.mode() if greedy else policy.sample(self._random))
        self._last_step = outputs, actions, np.zeros(1)
        return self.spec.actions.for_game(actions[0])

    def decide(self, frames: Array) -> Decision:
        """Look at N observations, each as a game's first. For Atari, (N, 4, 84, 84) to 255."""
        observations = checked(frames, self.spec, self.model.inputs[0].dtype, batched=True)
        states = {"observations": observations} | self.blank_memory(len(observations))
        policy, values, _ = self.outputs(states)
        assert isinstance(policy, Categorical)
        return Decision(scipy.special.log_softmax(policy.logits, axis=1), values)

    def reset(self, seed: int | np.random.Generator | None = None) -> None:
        """Forget the game so far. With a `seed`, the actions that `act` samples repeat."""
        self._last_step = None
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def note_step(self, actions: Array, rewards: Array) -> None:
        """What was really played after `act`, and what it paid."""
        self._last_step = self._last_step and (self._last_step[0], actions, rewards)

    def make_env(
        self,
        *,
        sticky: float | None = None,
        max_steps: int = MAX_GAME_STEPS,
        idle_steps: int = IDLE_STEPS,
        render_mode: str | None = None,
    ) -> AgentEnv:
        """A Gymnasium environment that gives what `act` takes, under `evaluate`'s protocol."""
        game = with_sticky(self.spec.game, sticky and Number(0, 1).parse("sticky", sticky))
        game.kind.check_can_open(game)
        limits = Limits(
            Count(1).parse("max_steps", max_steps), Count(0).parse("idle_steps", idle_steps)
        )
        spec = dataclasses.replace(self.spec, game=game)
        return AgentEnv(self, spec, self.model.inputs[0].dtype, limits, render_mode)

    def save(self, path: PathLike, steps: int | None = None, score: float | None = None) -> None:
        """Write a standalone `.keras` file, atomically. `steps` and `score` are noted in it."""
        target = output_path(path, (".keras",))
        if not all_finite(self.get_weights()):
            raise DivergedError("A weight")
        with explaining_disk_errors(target), tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "agent.keras")
            self.model.save(archive)
            keras_file.add_description(archive, keras_file.Description(self.spec, steps, score))
            write_atomically(target, archive.read_bytes())

    def copy(self) -> "Agent":
        return Agent(self.spec, self.get_weights(), self.device)

    def get_weights(self) -> Weights:
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_weights(self, weights: Weights) -> None:
        for name, value in weights.items():
            self.variables[name].assign(value)

    # The rest is for the package: training and playback run the model through these.

    def blank_memory(self, games: int) -> States:
        return self.lstm.blank_memory(games) if self.lstm else {}

    def remember(self, outputs: Outputs, actions: Array, rewards: Array) -> States:
        return self.lstm.remember(outputs, actions, rewards) if self.lstm else {}

    def signature(self, rows: int | None) -> Any:
        """That of the states which the network takes."""
        return signature_of({"observations": self.model.inputs[0]} | self.blank_memory(1), rows)

    def network_for_learning(self, steps: int) -> Network:
        return functools.partial(self.lstm.unroll, steps) if self.lstm else self._network

    def trace(self, games: int | None) -> Network:
        """The network as a `tf.function`, for that many games at once or for any number."""

        def act(states: States) -> Outputs:
            outputs = self._network(states)
            return outputs if self.lstm else outputs._replace(extra={})  # Only a loss reads those.

        return Traced(fused(act) if games == 1 else act, self.device, self.signature(games)).numpy

    def traced(self) -> "Agent":
        """Trace `outputs` now, and not at its first call."""
        self._outputs = self._outputs or self.trace(None)
        return self

    def outputs(self, states: States) -> Outputs:
        self._outputs = self._outputs or self.trace(None)
        return self._outputs(states)
