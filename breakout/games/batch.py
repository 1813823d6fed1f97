"""A batch of games with scorekeeping and limits: the one interface that agents play through."""

from typing import NamedTuple

import numpy as np

from breakout.games.spec import Array, GameSpec, States
from breakout.threads import sign_of_life


class Limits(NamedTuple):
    """When a game is cut off and counted as truncated."""

    max_steps: int
    idle_steps: int  # Steps in a row with no reward and no lost life. 0 turns this rule off.


class GameResult(NamedTuple):
    slot: int  # Which game of the batch.
    score: float
    steps: int
    truncated: bool


class Step(NamedTuple):
    """What one step did in each of N games. A game that ended has already restarted."""

    actions: Array  # (N,) as played
    rewards: Array  # (N,)
    terminated: Array  # (N,) bool: nothing follows
    truncated: Array  # (N,) bool: cut off, where it would have gone on
    life_lost: Array  # (N,) bool
    restarted: Array  # (N,) bool: a new game has begun
    next_states: States  # After the step, and before a truncated game restarted.
    results: list[GameResult]


class Games:
    def __init__(
        self, spec: GameSpec, seeds: Array, limits: Limits, with_screen: bool = False
    ) -> None:
        self.spec, self.count, self._limits = spec, len(seeds), limits
        self._games = spec.kind(spec, seeds, with_screen)
        self.actions, self.steps_per_second = self._games.actions, self._games.steps_per_second
        self.states, self.screen = self._games.states, self._games.screen
        self.scores = np.zeros(self.count)
        self._steps = np.zeros(self.count, np.int64)
        self._idle_steps = np.zeros(self.count, np.int64)
        self._abandon_at = np.full(self.count, np.inf)

    @property
    def observations(self) -> Array:
        """What the agent sees now. For Atari, (N, 4, 84, 84) uint8 with the oldest frame first."""
        return self._games.observations

    def step(self, actions: Array) -> Step:
        sign_of_life()
        actions, rewards, life_lost, game_over, truncated = self._games.advance(actions)
        self.scores += rewards
        self._steps += 1
        self._idle_steps += 1
        self._idle_steps[(rewards != 0) | life_lost] = 0

        truncated = (self._steps >= self._limits.max_steps) | truncated
        if self._limits.idle_steps:
            truncated |= self._idle_steps >= self._limits.idle_steps
        abandoned = (self._steps >= self._abandon_at) & ~(game_over | truncated)
        truncated = (truncated | abandoned) & ~game_over
        ended, next_states = game_over | truncated, self.states()
        if (waiting := truncated if self._games.restarts_itself else ended).any():
            self._games.restart(waiting)

        results = [
            GameResult(int(i), float(self.scores[i]), int(self._steps[i]), bool(truncated[i]))
            for i in np.flatnonzero(ended & ~abandoned)
        ]
        self._clear(ended)
        self._abandon_at[ended] = np.inf
        return Step(actions, rewards, game_over, truncated, life_lost, ended, next_states, results)

    def stagger(self) -> None:
        """Cut the first games short, unscored, each by another share of the time limit.

        Games that all last equally long would stay in step, and a rollout would show one phase.
        """
        if limit := self._games.time_limit:
            self._abandon_at = limit * np.arange(1, self.count + 1) / self.count

    def restart(self) -> None:
        """Abandon every game in progress."""
        everything = np.ones(self.count, bool)
        self._games.restart(everything)
        self._clear(everything)

    def _clear(self, which: Array) -> None:
        self.scores[which] = self._steps[which] = self._idle_steps[which] = 0
