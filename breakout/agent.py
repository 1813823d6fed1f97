"""An agent: a Keras model, and the description of the game that it plays."""

import collections
import dataclasses
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from breakout.a3c.actor_critic import ActorCritic, Decision
from breakout.errors import DivergedError, InputError, first_line
from breakout.games.spec import STACK_SHAPE, Array
from breakout.runtime import keras, tf
from breakout.storage import keras_file
from breakout.storage.architecture import check_architecture, format_1_architecture
from breakout.storage.files import PathLike, explaining_disk_errors, output_path, write_atomically
from breakout.storage.loading import ModelFile
from breakout.storage.spec import AgentSpec, Weights, all_finite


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

    def traced(self) -> "Agent":
        """Trace `decide` now, and not at its first call."""
        self._decide = self._decide or self.network.trace()
        return self

    def decide(self, frames: Array, memory: Array | None = None) -> Decision:
        """Look at (N, 4, 84, 84) uint8 frames. Without `memory`, each is a game's first step."""
        if memory is None:
            memory = self.network.blank_memory(len(frames))
        self._decide = self._decide or self.network.trace()
        return self._decide(frames, memory)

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
        with tf.device(device):
            model = keras.models.load_model(file.path.absolute(), compile=False, safe_mode=True)
    except Exception as error:
        raise InputError(f"Keras cannot open {file.path}: {first_line(error)}") from error
    inputs, outputs = (
        [tuple(tensor.shape[1:]) for tensor in getattr(model, side, [])]
        for side in ("inputs", "outputs")
    )
    actions, state = (len(file.spec.actions),), outputs[2:] if file.spec.recurrent else []
    takes = [STACK_SHAPE, *([actions, (1,), *state] if file.spec.recurrent else [])]
    gives = [actions, (1,), *state]
    if (inputs, outputs) != (takes, gives):
        raise InputError(
            f"{file.path} holds another network than its agent needs: it takes {inputs} and gives "
            f"{outputs}, and must take {takes} and give {gives}."
        )
    if file.spec.recurrent and "with_last_step" not in [x.name for x in model.layers]:
        raise InputError(f"{file.path} has lost the layer before its LSTM, named with_last_step.")
    return model
