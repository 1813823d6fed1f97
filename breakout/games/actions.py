"""What an agent can do in a game, and how the policy's actions become the game's."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from breakout.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True)
class OneChoice:
    """`Discrete`. The policy numbers the choices from 0, and the game from `start`."""

    names: tuple[str, ...]
    start: int = 0

    @property
    def space(self) -> spaces.Space[Any]:
        return spaces.Discrete(len(self.names), start=self.start)

    @property
    def policy_size(self) -> int:
        return len(self.names)

    def mask(self, given: Any = None) -> Array | None:
        """Which of the policy's outputs are allowed, from a mask as Gymnasium gives it."""
        return _checked_mask(given, self.policy_size)

    def at_random(self, count: int, random: np.random.Generator, masks: Array | None) -> Array:
        if masks is None or masks.all():
            return random.integers(len(self.names), size=count)
        return np.asarray(np.argmax(masks * random.random(masks.shape), axis=1))

    def as_vectors(self, actions: Array) -> Array:
        """(N, policy_size), as an LSTM is told of them."""
        return np.eye(len(self.names), dtype=np.float32).take(actions, axis=0)

    def for_game(self, action: Array) -> Any:
        return int(action) + self.start

    def from_game(self, action: Any) -> Array:
        return np.array(action - self.start)


@dataclass(frozen=True)
class SeveralChoices:
    """`MultiDiscrete` or `MultiBinary`. The policy has a row for each, as long as the longest."""

    sizes: tuple[int, ...]
    starts: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: str
    binary: bool

    @property
    def space(self) -> spaces.Space[Any]:
        if self.binary:
            return spaces.MultiBinary(self.shape if len(self.shape) > 1 else self.shape[0])
        sizes, starts = np.reshape(self.sizes, self.shape), np.reshape(self.starts, self.shape)
        return spaces.MultiDiscrete(sizes, np.dtype(self.dtype), start=starts)

    @property
    def policy_size(self) -> int:
        return len(self.sizes) * max(self.sizes)

    def mask(self, given: Any = None) -> Array | None:
        given = None if given is None else _flat(given)
        if given is not None and self.binary and given.size == len(self.sizes):
            # True lets a switch be on. Gymnasium's numbers 0 and 1 fix it, and 2 frees it.
            given = (2 * given if given.dtype == bool else given)[:, None] != [1, 0]
        mask = np.arange(max(self.sizes)) < np.array(self.sizes)[:, None]
        mask[mask] = _checked_mask(given, sum(self.sizes))
        mask[~mask.any(axis=1), 0] = True  # Where nothing is allowed, Gymnasium takes the first.
        return mask

    def at_random(self, count: int, random: np.random.Generator, masks: Array | None) -> Array:
        assert masks is not None
        return np.asarray(np.argmax(masks * random.random(masks.shape), axis=2))

    def as_vectors(self, actions: Array) -> Array:
        one_hot = np.eye(max(self.sizes), dtype=np.float32).take(actions, axis=0)
        return one_hot.reshape(len(actions), -1)

    def for_game(self, action: Array) -> Any:
        return np.add(action, self.starts).reshape(self.shape).astype(self.dtype)

    def from_game(self, action: Any) -> Array:
        return np.asarray(np.ravel(action) - np.array(self.starts))


@dataclass(frozen=True)
class Controls:
    """`Box`. To the policy, a control's bounds are -1 and 1. What lies beyond is clipped."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[int, ...]
    dtype: str
    stretches: bool = False  # Whether a control with one bound grows exponentially away from it.

    @functools.cached_property
    def _scaling(self) -> tuple[Array, Array, Array]:
        """Each control's middle and reach, and 1 or -1 if it is stretched upward or downward."""
        bounds = np.array([self.low, self.high], float)
        # No action could reach such a bound. A Box of integers stores infinity as their largest.
        is_whole = self.stretches and not self.dtype.startswith("float")
        known = np.abs(bounds) < (2**31 - 1 if is_whole else 1e30)
        # A control that lacks both bounds is taken as it is.
        low, high = np.where(known.all(axis=0), bounds, [[-1], [1]])
        direction = (known[0].astype(int) - known[1]) * self.stretches
        middle = np.select([direction > 0, direction < 0], list(bounds), (low + high) / 2)
        return middle, (high - low) / 2, direction

    @property
    def space(self) -> spaces.Space[Any]:
        low, high = (np.array(x, self.dtype).reshape(self.shape) for x in (self.low, self.high))
        return spaces.Box(low, high, dtype=np.dtype(self.dtype))

    @property
    def policy_size(self) -> int:
        return 2 * len(self.low)  # The means, and then the deviations.

    def mask(self, given: Any = None) -> Array | None:
        if given is not None:
            raise InputError("Continuous actions have no mask.")
        return None

    def at_random(self, count: int, random: np.random.Generator, masks: Array | None) -> Array:
        return random.uniform(-1, 1, (count, len(self.low)))

    def as_vectors(self, actions: Array) -> Array:
        played = np.clip(actions, -1, 1).astype(np.float32)
        return np.hstack([played, np.abs(played)])

    def for_game(self, action: Array) -> Any:
        middle, reach, direction = self._scaling
        if direction.any():  # From the bound, at -1/3, to about a million, at 4.3.
            distance = np.expm1(3 * np.minimum(direction * action, 4.3) + 1)
            action = np.where(direction, direction * distance, action)
        scaled = middle + reach * action
        scaled = scaled if self.dtype.startswith("float") else np.rint(scaled)
        return np.clip(scaled, self.low, self.high).astype(self.dtype).reshape(self.shape)

    def from_game(self, action: Any) -> Array:
        middle, reach, direction = self._scaling
        offset = (np.ravel(action) - middle) / np.where(reach, reach, 1)
        stretched = direction * (np.log1p(np.abs(offset)) - 1) / 3
        return np.asarray(np.where(direction, stretched, offset))


Actions = OneChoice | SeveralChoices | Controls


def actions_of(space: spaces.Space[Any], stretches: bool = True) -> Actions | None:
    """Nothing, for a space that no policy here can act in."""

    def flat(array: Any) -> tuple[Any, ...]:
        return tuple(np.ravel(array).tolist())

    shape, dtype = tuple(map(int, space.shape or ())), str(space.dtype)
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return OneChoice(tuple(str(start + i) for i in range(space.n)), start)
    if isinstance(space, spaces.MultiDiscrete):
        return SeveralChoices(flat(space.nvec), flat(space.start), shape, dtype, binary=False)
    if isinstance(space, spaces.MultiBinary):
        count = math.prod(shape)
        return SeveralChoices((2,) * count, (0,) * count, shape, dtype, binary=True)
    if isinstance(space, spaces.Box):
        return Controls(flat(space.low), flat(space.high), shape, dtype, stretches)
    return None


def _flat(nest: Any) -> Array:
    """In the order of reading. The parts of a `MultiDiscrete` mask may differ in length."""
    is_ragged = isinstance(nest, tuple | list) or np.asarray(nest).dtype == object
    return np.concatenate([_flat(part) for part in nest]) if is_ragged else np.ravel(nest)


def _checked_mask(given: Any, size: int) -> Array:
    mask = np.ones(size, bool) if given is None else np.ravel(given) != 0
    if mask.size != size:
        raise InputError(f"The action mask has {mask.size} entries, for {size} choices.")
    return mask
