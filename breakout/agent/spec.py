"""What an agent is, apart from its weights. Needs no TensorFlow."""

from dataclasses import dataclass

import numpy as np

from breakout.games.batch import Step
from breakout.games.spec import FRAME_SIZE, Array, GameSpec

Weights = dict[str, Array]

HIDDEN_UNITS = 256
STATE_SIZE = 2 * HIDDEN_UNITS  # The LSTM's output, then its cell.


@dataclass(frozen=True)
class AgentSpec:
    game: GameSpec
    actions: tuple[str, ...]  # What each of the policy's outputs presses.
    preset: str
    normalised: bool  # Inputs are normalised per pixel and differenced, not just divided by 255.
    recurrent: bool
    has_critic: bool = True  # One of the chapter's actor files, alone, has none.

    @property
    def memory_size(self) -> int:
        """Memory is the LSTM's state, the last action (one-hot) and the last reward, or empty."""
        return STATE_SIZE + len(self.actions) + 1 if self.recurrent else 0

    def blank_memory(self, games: int) -> Array:
        return np.zeros((games, self.memory_size), np.float32)

    def remember(self, state: Array, step: Step) -> Array:
        """The memory to carry into the next step. The caller blanks it where a game ended."""
        if not self.recurrent:
            return self.blank_memory(len(state))
        last_action = np.eye(len(self.actions))[step.actions]
        return np.column_stack([state, last_action, np.sign(step.rewards)]).astype(np.float32)

    def trainable_shapes(self) -> dict[str, tuple[int, ...]]:
        kernels: dict[str, tuple[int, ...]] = {
            "conv1": (8, 8, 4, 16),
            "conv2": (4, 4, 16, 32),
            "dense": (9 * 9 * 32, HIDDEN_UNITS),
            "policy": (HIDDEN_UNITS, len(self.actions)),
            "value": (HIDDEN_UNITS, 1),
        }
        shapes: dict[str, tuple[int, ...]] = {}
        if self.recurrent:
            kernels["lstm"] = (HIDDEN_UNITS + len(self.actions) + 1, 4 * HIDDEN_UNITS)
            shapes["lstm_recurrent_kernel"] = (HIDDEN_UNITS, 4 * HIDDEN_UNITS)
        for layer, shape in kernels.items():
            shapes |= {f"{layer}_kernel": shape, f"{layer}_bias": shape[-1:]}
        return shapes

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        frame = (FRAME_SIZE, FRAME_SIZE)
        fixed = {"pixel_mean": frame, "pixel_variance": frame, "motion_kernel": (4, 4)}
        return self.trainable_shapes() | (fixed if self.normalised else {})


def all_finite(arrays: Weights) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())
