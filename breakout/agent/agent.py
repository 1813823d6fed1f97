"""An agent: the Keras model, with fast inference on its variables."""

import tempfile
from pathlib import Path

from breakout.agent import keras_file
from breakout.agent.decision import Decision
from breakout.agent.forward import Tensors, forward
from breakout.agent.network import build_model, variables_by_name
from breakout.agent.spec import AgentSpec, Weights, all_finite
from breakout.errors import DivergedError
from breakout.files import PathLike, explaining_disk_errors, output_path, write_atomically
from breakout.games.spec import STACK_SHAPE, Array
from breakout.runtime import HAS_XLA, Traced, fused, tf


class Agent:
    """A policy and a critic for one game. `model` is an ordinary Keras model."""

    def __init__(self, spec: AgentSpec, weights: Weights, device: str = "/CPU:0") -> None:
        self.spec = spec
        self.device = device
        with tf.device(device):
            self.model = build_model(spec)
            self.variables = variables_by_name(self.model)
            self.set_weights(weights)
            if spec.normalised:
                self.model.get_layer("pixel").finalize_state()
        self.frames_signature = tf.TensorSpec((None, *STACK_SHAPE), tf.uint8, "frames")
        self.memory_signature = tf.TensorSpec((None, spec.memory_size), tf.float32, "memory")
        self.inference = Traced(self._infer, device, self.frames_signature, self.memory_signature)
        self.read = Traced(self._read, device)

    def decide(self, frames: Array, memory: Array | None = None) -> Decision:
        """Look at (N, 4, 84, 84) uint8 frames. Without `memory`, each is a game's first step."""
        if memory is None:
            memory = self.spec.blank_memory(len(frames))
        return Decision(*(output.numpy() for output in self.inference(frames, memory)))

    def specialise_for_one_game(self) -> None:
        """From now on take only batches of one, which XLA runs a third faster."""
        if HAS_XLA:
            frames = tf.TensorSpec((1, *STACK_SHAPE), tf.uint8)
            self.inference = Traced(fused(self._infer), self.device, frames, self.memory_signature)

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

    def _read(self) -> Tensors:
        # TensorFlow copies a variable when it is next written, so reading costs almost nothing.
        return {name: variable.read_value() for name, variable in self.variables.items()}

    def _infer(self, frames: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, ...]:
        logits, values, state = forward(self.variables, frames, memory)
        return tf.nn.log_softmax(logits), values, state
