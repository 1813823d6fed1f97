"""What a game is asked for, and what every kind of game says about itself."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from breakout.games.actions import Actions

Array = NDArray[Any]
States = dict[str, Array]  # What the network is given, by name. Each has a row per game.

FRAME_SIZE = 84
STACK_SHAPE = (4, FRAME_SIZE, FRAME_SIZE)  # Oldest frame first.
STARTS = 30  # A textbook game opens with 1 to this many FIRE steps; the first, by seed % STARTS.

# With `crop`, the screen is resized to this height and only these rows are kept.
UNCROPPED_HEIGHT = 110
CROPPED_ROWS = slice(18, 102)

ADAPTATIONS = ("stacks_pictures", "shrinks_pictures", "stretches_controls")


@dataclass(frozen=True)
class GameSpec:
    """A game and the way that its observations are made."""

    game: str
    kind: "type[Kind]"
    sticky: float = 0.0
    crop: bool = False
    anti_aliasing: bool = False
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    one_copy: bool = False  # Only one may be open at a time.
    # How a Gymnasium environment is adapted. An agent keeps those that it was first trained with.
    stacks_pictures: bool = True
    shrinks_pictures: bool = True
    stretches_controls: bool = True
    # These two come from the user's call, and are never stored: what makes a Gymnasium
    # environment, and its name.
    make: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    played_as: str = ""

    @property
    def idle_steps(self) -> int:
        """The default. Only Breakout waits for ever: to be served, or with the ball circling."""
        return 3000 if self.game == "breakout" else 0


class Outcome(NamedTuple):
    """What one step did in each of N games."""

    actions: Array  # (N,) as played: the textbook overrides some
    rewards: Array  # (N,) raw points
    life_lost: Array  # (N,) bool
    game_over: Array  # (N,) bool
    truncated: Array | bool = False  # (N,) by the game's own time limit


class Kind(abc.ABC):
    """N running copies of a game. Each subclass is a kind of game, and answers for itself."""

    name: ClassVar[str]  # As stored.
    start_rule: ClassVar[str]  # How a game starts, in words.
    options: ClassVar[tuple[str, ...]] = ()  # The settings that only some kinds have.
    defaults: ClassVar[Mapping[str, Any]] = {}  # The settings whose defaults it changes.
    fast_defaults: ClassVar[Mapping[str, Any]] = {}  # Those for the presets with many games.
    holds_the_gil: ClassVar[bool] = False  # While it steps.
    has_masks: ClassVar[bool] = False  # Its states say which actions are allowed.
    steps_between_evaluations: ClassVar[int] = 500_000  # At least, by default: games are costly.
    stacks_frames: ClassVar[bool] = True  # An observation is the last four grey frames.
    restarts_itself: ClassVar[bool] = True  # In the step in which a game is over.
    max_separate: ClassVar[int] = 32  # Games in a batch from `separately`.
    may_never_end: ClassVar[bool] = False  # Unless it has a time limit.
    scales_rewards: ClassVar[bool] = False  # By their size under random play.

    steps_per_second = 15  # The console draws 60 frames a second, and a step lasts 4.
    time_limit: int | None = None  # In steps, if the game has one of its own.
    actions: Actions
    observations: Array  # A row per game. Replaced at each step, never written to.

    @abc.abstractmethod
    def __init__(self, spec: GameSpec, seeds: Array, with_screen: bool) -> None: ...

    @abc.abstractmethod
    def advance(self, actions: Array) -> Outcome: ...

    @abc.abstractmethod
    def restart(self, which: Array) -> None:
        """Start anew the games marked in the boolean mask."""

    @abc.abstractmethod
    def screen(self) -> Array:
        """The first game as a person sees it: (height, width, 3) uint8."""

    @classmethod
    def separately(cls, spec: GameSpec, seeds: Array, spent: "Kind | None") -> "Kind":
        """Games that `keep` can part. They may use the environments of a `spent` batch."""
        return cls(spec, seeds, with_screen=False)

    def keep(self, which: Array) -> None:
        """Go on with only the games marked in the boolean mask."""
        self.observations = self.observations[which]

    def were_taken(self) -> bool:
        """Whether another batch has since used the only copy. Then `restart` must come next."""
        return False

    def states(self) -> States:
        return {"observations": self.observations}

    @classmethod
    def check_can_open(cls, spec: GameSpec) -> None:
        """Refuse, before the wait for TensorFlow, a game that cannot be played."""
        return

    @classmethod
    def why_one_copy(cls, spec: GameSpec) -> str | None:
        """What shows that two copies of the game cannot be open at once, if anything does."""
        return None


def picture_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A picture's axes in the order height, width, channels; or nothing, for a vector."""
    axes: tuple[int, ...] = ()
    if len(shape) == 2:
        axes = (0, 1)
    elif len(shape) == 3:
        axes = (1, 2, 0) if shape[0] < min(shape[1:]) else (0, 1, 2)
    elif len(shape) == 4:  # A stack of colour frames.
        axes = (2, 3, 0, 1) if shape[1] < min(shape[2:]) else (1, 2, 0, 3)
    smallest = 16 if len(shape) == 2 else 5  # A smaller grid is rather a list of features.
    return axes if all(shape[axis] >= smallest for axis in axes[:2]) else ()


def is_single_picture(shape: tuple[int, ...]) -> bool:
    """Grey or in colour. More channels are a stack already, or are not colours."""
    axes = picture_axes(shape)
    return len(axes) == 2 or (len(axes) == 3 and shape[axes[2]] in (1, 3))


def shrink(picture: Array) -> Array:
    """A large picture with sides of 80 to 159, by the mean of each block of pixels."""
    small = picture
    for axis in picture_axes(picture.shape)[:2]:
        if (block := picture.shape[axis] // 80) > 1:
            rows = np.moveaxis(small, axis, 0)
            blocks = rows[: len(rows) // block * block].reshape(-1, block, *rows.shape[1:])
            small = np.moveaxis(blocks.mean(axis=1, dtype=np.float32), 0, axis)
    if small is picture or picture.dtype != np.uint8:
        return small
    # Rounded away from the background, or a thin line in a grid of 0 and 1 would vanish.
    return np.where(small > np.median(small), np.ceil(small), np.floor(small)).astype(np.uint8)


def derive_seeds(count: int, *key: int) -> Array:
    """Unrelated emulator seeds. Counting up from a seed would let runs share games."""
    return (np.random.SeedSequence(key).generate_state(count) >> 1).astype(np.int64)


def numbered_game(
    seed: int, number: int, picks_best: bool = False
) -> tuple[int, np.random.Generator]:
    """The seed of a game that is played outside training, and the generator of its actions.

    A seed and a number name one game, wherever it is played. Those that pick a run's best agent
    are not those that later score it.
    """
    stream = 4 if picks_best else 0  # Training has 1 to 3.
    game_seed, action_seed = derive_seeds(2, seed, stream, number).tolist()
    # Greedy play of the textbook has only 30 possible games, so deal each start in turn.
    # Neighbouring starts often lead to the same game; strides of 11 still visit all 30.
    start = (seed + 11 * number) % STARTS
    return game_seed // (2 * STARTS) * STARTS + start, np.random.default_rng(action_seed)
