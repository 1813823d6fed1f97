"""An agent: a Keras model, and the description of the game that it plays."""

import collections
import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from breakout.a3c.distributions import Categorical, Distribution, Gaussian
from breakout.a3c.network import Network, Outputs, as_network
from breakout.agent.environment import AgentEnv
from breakout.agent.models import read_model, rebuild, variables_by_name
from breakout.agent.observations import checked, is_one_of_a_stack, shrunk_to_fit
from breakout.errors import DivergedError, InputError
from breakout.games.actions import Actions, Controls, SeveralChoices
from breakout.games.batch import Step
from breakout.games.kinds import check_playable
from breakout.games.spec import STACK_SHAPE, Array, States
from breakout.runtime import keras, tf
from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.rules import Rules
from breakout.speed.fusing import fused, speed_up, split_at_prepared
from breakout.speed.traced import Traced, signature_of
from breakout.storage import keras_file
from breakout.storage.agent_spec import AgentSpec, Weights, all_equal, all_finite
from breakout.storage.files import PathLike, explaining_disk_errors, output_path, write_atomically
from breakout.storage.loading import ModelFile
from breakout.storage.migrations import upgrade_model
from breakout.variants.choices import MultiCategorical, masked
from breakout.variants.lstm import Recurrent
from breakout.variants.narrowing import narrowed

HEAD_PREFIX = "head_"  # Begins the name of an extra head's last layer.
SCALE = "deviation_scale"


class Decision(NamedTuple):
    log_policy: Array | None  # (N, actions) logarithms of the probabilities. A Box has none.
    values: Array  # (N,)
    policy: Distribution


class Agent:
    """A policy and a critic for one game. `model` is an ordinary Keras model, and is what runs."""

    def __init__(
        self, spec: AgentSpec, weights: Weights | keras.Model, device: str = "/CPU:0"
    ) -> None:
        """`weights` are arrays for the network that `spec` describes, or a whole model."""
        scale: Any = spec.deviation_scale
        with tf.device(device):
            if isinstance(model := weights, dict):
                scale = (arrays := dict(model)).pop(SCALE, scale)
                model = rebuild(spec.architecture, arrays)
            self.deviation_scale = None if scale is None else keras.Variable(scale, dtype="float32")
        upgrade_model(model)
        for layer in split_at_prepared(model)[0].operations:
            if getattr(layer, "trainable_weights", None):
                layer.trainable = False  # The layers up to `prepared` are fixed.
        self.model, self.device, self.variables = model, device, variables_by_name(model)
        if self.deviation_scale is not None:
            self.variables[SCALE] = self.deviation_scale  # Training changes it, like a weight.
        self.spec = dataclasses.replace(spec, architecture=model.to_json())

        further = model.output_names[4 if spec.recurrent else 2 :]
        parts = (
            _distribution(spec.actions, self.deviation_scale),
            [name.removeprefix(HEAD_PREFIX) for name in further],
        )
        self.lstm = Recurrent(model, *parts, spec.actions, speed_up) if spec.recurrent else None
        self._network = self.lstm.step if self.lstm else as_network(speed_up(model), *parts)
        self._outputs: Network | None = None
        # The weights in the agent's file, with the steps and the score that the file gives them.
        self.as_loaded: tuple[Weights, int | None, float | None] = {}, None, None
        self.source = ""  # The file, and what had to be guessed about it.
        self._pictures: collections.deque[Array] = collections.deque(maxlen=STACK_SHAPE[0])
        self._mask: Any = None
        self._random = np.random.default_rng()
        self._last_step: tuple[Outputs, Array, Array] | None = None  # With its action and reward.

    def act(
        self,
        observation: Any,
        *,
        greedy: bool = False,
        reward: float | None = None,
        mask: Any = None,
    ) -> Any:
        """An action of the game's own space, sampled from the policy unless `greedy`.

        `make_env`'s environment tells the agent of each reward, action mask and new game. With
        another, pass the last `reward` and the `mask` here, and call `reset` between games.
        """
        shape, dtype = self.spec.observation_shape, self.model.inputs[0].dtype
        observation = shrunk_to_fit(observation, self.spec)
        if not self.spec.game.kind.stacks_frames and is_one_of_a_stack(observation, shape):
            self._pictures.extend([np.array(observation)] * (1 if self._pictures else shape[0]))
            observation = np.stack(self._pictures)
        states = self._first_states(checked(observation, self.spec, dtype, batched=False))
        if self._last_step:
            outputs, actions, rewards = self._last_step
            states |= self.remember(
                outputs, actions, rewards if reward is None else np.array([reward])
            )
        outputs = self.outputs(states)
        allowed = self._mask if mask is None else self.spec.actions.mask(mask)
        policy = (outputs if allowed is None else masked(outputs, {"action_mask": allowed})).policy
        actions = np.asarray(policy.mode() if greedy else policy.sample(self._random))
        self._last_step, self._mask = (outputs, actions, np.zeros(1)), None
        return self.spec.actions.for_game(actions[0])

    def decide(self, frames: Array) -> Decision:
        """Look at N observations, each as a game's first. Atari's are (N, 4, 84, 84), to 255."""
        if getattr(frames, "ndim", 0) > 2 and len(frames):
            frames = np.stack([shrunk_to_fit(each, self.spec) for each in frames])
        observations = checked(frames, self.spec, self.model.inputs[0].dtype, batched=True)
        policy, values, _ = self.outputs(self._first_states(observations))
        logits = getattr(policy, "logits", None)
        return Decision(
            None if logits is None else scipy.special.log_softmax(logits, -1), values, policy
        )

    def reset(self, seed: int | np.random.Generator | None = None) -> None:
        """Forget the game so far. With a `seed`, the actions that `act` samples repeat."""
        self._last_step = self._mask = None
        self._pictures.clear()
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def note_step(self, states: States, step: Step | None = None) -> None:
        """Where `make_env`'s game stands, and what was really played and paid to get there."""
        self._mask = states.get("action_mask")
        if step and self._last_step:
            self._last_step = self._last_step[0], step.actions, step.rewards

    def make_env(
        self,
        *,
        sticky: float | None = None,
        max_steps: int = MAX_GAME_STEPS,
        idle_steps: int | None = 0,
        render_mode: str | None = None,
    ) -> AgentEnv:
        """A Gymnasium environment that gives what `act` takes, under `evaluate`'s protocol."""
        rules = Rules(1, sticky=sticky, max_steps=max_steps, idle_steps=idle_steps or 0)
        game, limits = rules.game_and_limits(self.spec.game)
        if check_playable(game):
            game = dataclasses.replace(game, one_copy=True)
        spec = dataclasses.replace(self.spec, game=game)
        return AgentEnv(self, spec, self.model.inputs[0].dtype, limits, render_mode)

    def save(self, path: PathLike, steps: int | None = None, score: float | None = None) -> None:
        """Write a standalone `.keras` file, atomically. `steps` and `score` are noted in it."""
        target = output_path(path, (".keras",))
        if not all_finite(weights := self.get_weights()):
            raise DivergedError("A weight")
        if steps is score is None and all_equal(weights, self.as_loaded[0]):
            _, steps, score = self.as_loaded
        scale = float(weights[SCALE]) if SCALE in weights else None
        spec = dataclasses.replace(self.spec, deviation_scale=scale)
        with explaining_disk_errors(target), tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "agent.keras")
            self.model.save(archive)
            keras_file.add_description(archive, keras_file.Description(spec, steps, score))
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
        example = np.zeros((1, *self.spec.observation_shape), self.model.inputs[0].dtype)
        return signature_of(self._first_states(example), rows)

    def network_for_learning(self, steps: int) -> Network:
        network = functools.partial(self.lstm.unroll, steps) if self.lstm else self._network
        return lambda states: masked(network(states), states)

    def trace(self, games: int | None) -> Network:
        """The network as a `tf.function`, for that many games at once or for any number."""

        def act(states: States) -> Outputs:
            outputs = masked(self._network(states), states)
            return outputs if self.lstm else outputs._replace(extra={})  # Only a loss reads those.

        return Traced(fused(act) if games == 1 else act, self.device, self.signature(games)).numpy

    def traced(self) -> "Agent":
        """Trace `outputs` now, and not at its first call."""
        self._outputs = self._outputs or self.trace(None)
        return self

    def outputs(self, states: States) -> Outputs:
        self._outputs = self._outputs or self.trace(None)
        return self._outputs(states)

    def _first_states(self, observations: Array) -> States:
        states = {"observations": observations} | self.blank_memory(len(observations))
        if self.spec.game.kind.has_masks and (mask := self.spec.actions.mask()) is not None:
            states["action_mask"] = np.stack([mask] * len(observations))
        return states


def load(file: ModelFile, device: str = "/CPU:0") -> Agent:
    agent = Agent(file.spec, file.weights or read_model(file, device), device)
    agent.as_loaded = agent.get_weights(), file.steps, file.score
    agent.source = f"{file.path}. {file.note}".rstrip(". ")
    if not all_finite(agent.get_weights()):
        raise InputError(f"{file.path} holds NaN or infinite weights. Use an earlier model.")
    return agent


def _distribution(
    actions: Actions, scale: keras.Variable | None
) -> Callable[[tf.Tensor], Distribution]:
    """How to read the policy's head."""
    if isinstance(actions, SeveralChoices):
        shape = -1, len(actions.sizes), max(actions.sizes)
        return lambda head: MultiCategorical(tf.reshape(head, shape))
    if isinstance(actions, Controls):
        return Gaussian.from_head if scale is None else functools.partial(narrowed, scale)
    return Categorical
