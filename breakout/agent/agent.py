"""An agent: a Keras model, and the description of the game that it plays."""

import collections
import dataclasses
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from breakout.a3c.actor_critic import ActorCritic, Decision, sample_actions
from breakout.agent.environment import AgentEnv
from breakout.agent.observations import checked
from breakout.errors import DivergedError, InputError, first_line
from breakout.games.batch import Limits
from breakout.games.environments import check_allowed
from breakout.games.numbered import with_sticky
from breakout.games.spec import Array
from breakout.runtime import keras, tf
from breakout.settings import IDLE_STEPS, MAX_GAME_STEPS
from breakout.storage import keras_file
from breakout.storage.architecture import check_architecture, format_1_architecture
from breakout.storage.files import PathLike, explaining_disk_errors, output_path, write_atomically
from breakout.storage.loading import ModelFile
from breakout.storage.spec import AgentSpec, Weights, all_finite
from breakout.values import Count, Number


class Agent:
    """A policy and a critic for one game. `model` is an ordinary Keras model, and is what runs."""

    def __init__(
        self, spec: AgentSpec, weights: Weights | keras.Model, device: str = "/CPU:0"
    ) -> None:
        """`weights` are arrays for the network that `spec` describes, or a whole model."""
        with tf.device(device):
            self.model = _rebuild(spec, weights) if isinstance(weights, dict) else weights
        self.spec = dataclasses.replace(spec, architecture=self.model.to_json())
        self.device, self.network = device, ActorCritic(self.model, device)
        self.variables = variables_by_name(self.model)
        self._decide: Callable[[Array, Array], Decision] | None = None
        self._state, self._random = np.zeros(0), np.random.default_rng()
        self._last_step: tuple[Array, Array] | None = None  # Its action and reward.

    def traced(self) -> "Agent":
        """Trace `decide` now, and not at its first call."""
        self._decide = self._decide or self.network.trace()
        return self

    def decide(self, frames: Array, memory: Array | None = None) -> Decision:
        """Look at N observations: for Atari, (N, 4, 84, 84) from 0 to 255.

        Without `memory`, each is a game's first step.
        """
        frames = checked(frames, self.spec, self.model.inputs[0].dtype, batched=True)
        blank = self.network.blank_memory(len(frames))
        if memory is not None and np.shape(memory) != blank.shape:
            raise InputError(f"Got memory of {np.shape(memory)}. The agent wants {blank.shape}.")
        self._decide = self._decide or self.network.trace()
        return self._decide(frames, blank if memory is None else memory)

    def act(self, observation: Array, *, greedy: bool = False, reward: float | None = None) -> int:
        """The action for one observation, sampled from the policy unless `greedy`.

        An LSTM must hear of each reward and each new game. `make_env`'s environment tells it.
        With another, pass the last `reward` here, and call `reset` between games.
        """
        frames = checked(observation, self.spec, self.model.inputs[0].dtype, batched=False)
        if reward is not None and self._last_step:
            self.note_step(self._last_step[0], np.array([reward]))
        memory = self.network.remember(self._state, *self._last_step) if self._last_step else None
        (log_policy,), _, self._state = self.decide(frames, memory)
        action = int(np.argmax(log_policy) if greedy else sample_actions(log_policy, self._random))
        self._last_step = np.array([action]), np.zeros(1)
        return action + self.spec.first_action

    def reset(self, seed: int | np.random.Generator | None = None) -> None:
        """Forget the game so far. With a `seed`, the actions that `act` samples repeat."""
        self._last_step = None
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def note_step(self, actions: Array, rewards: Array) -> None:
        """What was really played after `act`, and what it paid."""
        self._last_step = self._last_step and (actions, rewards)

    def make_env(
        self,
        *,
        sticky: float | None = None,
        max_steps: int = MAX_GAME_STEPS,
        idle_steps: int = IDLE_STEPS,
        render_mode: str | None = None,
    ) -> AgentEnv:
        """A Gymnasium environment that gives what `act` takes, under `evaluate`'s protocol."""
        check_allowed(self.spec.game)
        game = with_sticky(self.spec.game, sticky and Number(0, 1).parse("sticky", sticky))
        limits = Limits(
            Count(1).parse("max_steps", max_steps), Count(0).parse("idle_steps", idle_steps)
        )
        return AgentEnv(self, game, limits, render_mode)

    def copy(self) -> "Agent":
        return Agent(self.spec, self.get_weights(), self.device)

    def get_weights(self) -> Weights:
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_weights(self, weights: Weights) -> None:
        for name, value in weights.items():
            self.variables[name].assign(value)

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


def variables_by_name(model: keras.Model) -> dict[str, keras.Variable]:
    """A model's weights, under names such as `conv1_kernel`. A name that recurs is numbered."""
    variables, uses = {}, collections.Counter[str]()
    for layer in model.layers:
        for weight in layer.weights:
            if weight.dtype == "float32":
                uses[name := f"{layer.name}_{weight.name}"] += 1
                variables[name if uses[name] == 1 else f"{name}#{uses[name]}"] = weight
    return variables


def _rebuild(spec: AgentSpec, weights: Weights) -> keras.Model:
    architecture = spec.architecture or format_1_architecture(spec)
    check_architecture(architecture, "The network")
    model = keras.saving.deserialize_keras_object(json.loads(architecture), safe_mode=True)
    variables = variables_by_name(model)
    if {k: v.shape for k, v in variables.items()} != {k: v.shape for k, v in weights.items()}:
        raise InputError("The weights do not fit the network that is stored with them.")
    for name, variable in variables.items():
        variable.assign(weights[name])
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()  # It computes with a copy of its weights.
    return model


def load(file: ModelFile, device: str = "/CPU:0") -> Agent:
    """The agent in a file, with the architecture that the file holds."""
    agent = Agent(file.spec, file.weights or _read_model(file, device), device)
    if not all_finite(agent.get_weights()):
        raise InputError(f"{file.path} holds NaN or infinite weights. Use an earlier model.")
    return agent


def _read_model(file: ModelFile, device: str) -> keras.Model:
    try:
        with tf.device(device), tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copyfile(file.path, Path(scratch, "agent.keras"))  # Keras goes by names.
            model = keras.models.load_model(copy, compile=False, safe_mode=True)
    except Exception as error:
        raise InputError(f"Keras cannot open {file.path}: {first_line(error)}") from error
    inputs, outputs = (
        [tuple(tensor.shape[1:]) for tensor in getattr(model, side, [])]
        for side in ("inputs", "outputs")
    )
    actions, state = (len(file.spec.actions),), outputs[2:] if file.spec.recurrent else []
    takes = [file.spec.observation_shape, *([actions, (1,), *state] if file.spec.recurrent else [])]
    gives = [actions, (1,), *state]
    if (inputs, outputs) != (takes, gives):
        raise InputError(
            f"{file.path} holds another network than its agent needs: it takes {inputs} and gives "
            f"{outputs}, and must take {takes} and give {gives}."
        )
    if file.spec.recurrent and "with_last_step" not in [x.name for x in model.layers]:
        raise InputError(f"{file.path} has lost the layer before its LSTM, named with_last_step.")
    return model
