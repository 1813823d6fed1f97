"""Two tiny pixel games that are learned in seconds, for checking a change to the algorithm.

Both show a block on the left or the right, and pay a point for naming its side.

- `toy_match`: ten rounds, with a new block in each. Chance scores 5, the best is 10.
- `toy_recall`: the block shows once, and only the answer three blank steps later is paid.
  Chance scores 0.5, which no agent can beat without memory. The best is 1.
"""

import numpy as np

from breakout.games.actions import OneChoice
from breakout.games.spec import STACK_SHAPE, Array, GameSpec, Kind, Outcome


class Toy(Kind):
    name = "toy"
    start_rule = "a random side"
    steps_between_evaluations = 0
    actions = OneChoice(("LEFT", "RIGHT"))

    def __init__(self, spec: GameSpec, seeds: Array, with_screen: bool) -> None:
        self._recall = spec.game == "toy_recall"
        self._length = 4 if self._recall else 10
        self._randoms = np.array([np.random.default_rng(seed) for seed in seeds])
        self._sides = np.zeros(len(seeds), np.int64)
        self._ages = np.zeros(len(seeds), np.int64)
        self.restart(np.ones(len(seeds), bool))

    def advance(self, actions: Array) -> Outcome:
        self._ages += 1
        game_over = self._ages == self._length
        rewards = actions == self._sides
        if self._recall:
            rewards &= game_over
        else:
            self._sides = np.array([random.integers(2) for random in self._randoms])
        self.restart(game_over)
        return Outcome(actions, rewards.astype(float), np.zeros_like(game_over), game_over)

    def restart(self, which: Array) -> None:
        self._ages[which] = 0
        self._sides[which] = [random.integers(2) for random in self._randoms[which]]
        self.observations = np.zeros((len(which), *STACK_SHAPE), np.uint8)
        for stack, side, age in zip(self.observations, self._sides, self._ages, strict=True):
            if age == 0 or not self._recall:
                stack[:, 24:60, 4 + 42 * side : 38 + 42 * side] = 255

    def keep(self, which: Array) -> None:
        super().keep(which)
        self._randoms = self._randoms[which]
        self._sides, self._ages = self._sides[which], self._ages[which]

    def screen(self) -> Array:
        rows, columns = np.arange(210) * 84 // 210, np.arange(160) * 84 // 160
        return np.dstack([self.observations[0, -1][np.ix_(rows, columns)]] * 3)
