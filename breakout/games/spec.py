"""What a game pipeline is asked for, and what it must provide."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FRAME_SIZE = 84
STACK_SHAPE = (4, FRAME_SIZE, FRAME_SIZE)  # Oldest frame first.
STEPS_PER_SECOND = 15  # The console draws 60 frames a second, and a step lasts 4.
STARTS = 30  # A textbook game opens with 1 to this many FIRE steps; the first, by seed % STARTS.

# With `crop`, the screen is resized to this height and only these rows are kept.
UNCROPPED_HEIGHT = 110
CROPPED_ROWS = slice(18, 102)

PIPELINES = ("native", "textbook", "toy")


@dataclass(frozen=True)
class GameSpec:
    """A game and the way that its frames are prepared."""

    game: str = "breakout"
    pipeline: str = "native"
    sticky: float = 0.0
    crop: bool = False
    anti_aliasing: bool = False


class Statistics(NamedTuple):
    """Of each pixel, under random play."""

    mean: Array
    deviation: Array


class Outcome(NamedTuple):
    """What one step did in each of N games."""

    actions: Array  # (N,) as played: the textbook overrides some
    rewards: Array  # (N,) raw points
    life_lost: Array  # (N,) bool
    game_over: Array  # (N,) bool; such a game has already restarted


class Pipeline(Protocol):
    """N running copies of a game."""

    action_names: tuple[str, ...]
    start_rule: str  # How a game starts, in words.
    frames: Array  # (N, 4, 84, 84) uint8. Replaced at each step, never written to.

    def advance(self, actions: Array) -> Outcome: ...

    def restart(self, which: Array) -> None:
        """Start anew the games marked in the boolean mask."""

    @property
    def screen(self) -> Array:
        """The first game as a person sees it: (210, 160, 3) uint8."""


def derive_seeds(count: int, *key: int) -> Array:
    """Unrelated emulator seeds. Counting up from a seed would let runs share games."""
    return (np.random.SeedSequence(key).generate_state(count) >> 1).astype(np.int64)
