"""What a game pipeline is asked for, and what it must provide."""

from collections.abc import Callable
from dataclasses import dataclass, field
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

PIPELINES = ("native", "textbook", "toy", "gymnasium")


@dataclass(frozen=True)
class GameSpec:
    """A game and the way that its frames are prepared."""

    game: str = "breakout"
    pipeline: str = "native"
    sticky: float = 0.0
    crop: bool = False
    anti_aliasing: bool = False
    # Makes a Gymnasium environment. It comes from the user's call, and is never stored.
    make: Callable[[], Any] | None = field(default=None, repr=False, compare=False)


class Statistics(NamedTuple):
    """Of each input, under random play."""

    mean: Array
    deviation: Array
    reward_scale: float = 1.0


class Outcome(NamedTuple):
    """What one step did in each of N games."""

    actions: Array  # (N,) as played: the textbook overrides some
    rewards: Array  # (N,) raw points
    life_lost: Array  # (N,) bool
    game_over: Array  # (N,) bool
    truncated: Array | bool = False  # (N,) by the game's own time limit
    needs_restart: Array | bool = False  # (N,) Otherwise a game that is over has restarted.


class Pipeline(Protocol):
    """N running copies of a game."""

    action_names: tuple[str, ...]
    start_rule: str  # How a game starts, in words.
    steps_per_second: int  # At the game's true speed.
    frames: Array  # (N, 4, 84, 84) uint8 for Atari. Replaced at each step, never written to.

    def advance(self, actions: Array) -> Outcome: ...

    def restart(self, which: Array) -> None:
        """Start anew the games marked in the boolean mask."""

    @property
    def screen(self) -> Array:
        """The first game as a person sees it: (height, width, 3) uint8."""


def picture_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A picture's axes in the order height, width, channels; or nothing, for a vector."""
    axes: tuple[int, ...] = ()
    if len(shape) == 2:
        axes = (0, 1)
    elif len(shape) == 3:
        axes = (1, 2, 0) if shape[0] < min(shape[1:]) else (0, 1, 2)
    elif len(shape) == 4:  # A stack of colour frames.
        axes = (1, 2, 0, 3)
    smallest = 16 if len(shape) == 2 else 5  # A smaller grid is rather a list of features.
    return axes if all(shape[axis] >= smallest for axis in axes[:2]) else ()


def derive_seeds(count: int, *key: int) -> Array:
    """Unrelated emulator seeds. Counting up from a seed would let runs share games."""
    return (np.random.SeedSequence(key).generate_state(count) >> 1).astype(np.int64)
