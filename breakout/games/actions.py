"""What an agent can do in a game."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray


@dataclass(frozen=True)
class Actions:
    """One choice among several. The policy numbers them from 0, and the game from `start`."""

    names: tuple[str, ...]
    start: int = 0

    @property
    def space(self) -> spaces.Space[Any]:
        return spaces.Discrete(len(self.names), start=self.start)

    def at_random(self, count: int, random: np.random.Generator) -> NDArray[Any]:
        return random.integers(len(self.names), size=count)

    def as_vectors(self, actions: NDArray[Any]) -> NDArray[Any]:
        return np.eye(len(self.names), dtype=np.float32).take(actions, axis=0)

    def for_game(self, action: NDArray[Any]) -> Any:
        return int(action) + self.start

    def from_game(self, action: Any) -> NDArray[Any]:
        return np.array(action - self.start)
