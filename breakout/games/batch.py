"""A batch of games with scorekeeping and limits: the one interface that agents play through."""

from typing import NamedTuple

import numpy as np

from breakout.games.spec import Array, GameSpec, Kind, States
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
        self.spec, self._limits = spec, limits
        self._begin(spec.kind(spec, seeds, with_screen))

    def _begin(self, games: Kind) -> None:
        self._games, self.count, self.time_limit = games, len(games.observations), games.time_limit
        self.actions, self.steps_per_second = games.actions, games.steps_per_second
        self.states, self.screen, self.were_taken = games.states, games.screen, games.were_taken
        self.scores = np.zeros(self.count)
        self._steps = np.zeros(self.count, np.int64)
        self._idle_steps = np.zeros(self.count, np.int64)
        self._abandon_at = np.full(self.count, np.inf)

    @property
    def observations(self) -> Array:
        """What the agent sees now. For Atari, (N, 4, 84, 84) uint8 with the oldest frame first."""
        return self._games.observations

    def at_start(self) -> Array:
        """(N,) whether each game has yet to take its first step."""
        return np.asarray(self._steps == 0)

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
        results = [
            GameResult(int(i), float(self.scores[i]), int(self._steps[i]), bool(truncated[i]))
            for i in np.flatnonzero(ended & ~abandoned)
        ]
        if ended.any():
            self._go_on(ended, truncated)
        return Step(actions, rewards, game_over, truncated, life_lost, ended, next_states, results)

    def _go_on(self, ended: Array, truncated: Array) -> None:
        if (waiting := truncated if self._games.restarts_itself else ended).any():
            self._games.restart(waiting)
        self._clear(ended)
        self._abandon_at[ended] = np.inf

    def stagger(self) -> None:
        """Cut the first games short, unscored, each by another share of the time limit.

        Games that all last equally long would stay in step, and a rollout would show one phase.
        """
        if limit := self.time_limit:
            self._abandon_at = limit * np.arange(1, self.count + 1) / self.count

    def restart(self) -> None:
        """Abandon every game in progress."""
        everything = np.ones(self.count, bool)
        self._games.restart(everything)
        self._clear(everything)

    def _clear(self, which: Array) -> None:
        self.scores[which] = self._steps[which] = self._idle_steps[which] = 0


class SingleGames(Games):
    """Each is played once, and leaves the batch when it ends."""

    def __init__(self, spec: GameSpec, limits: Limits) -> None:
        self.spec, self._limits = spec, limits
        self._spent: Kind | None = None

    def deal(self, seeds: Array) -> None:
        self._spent = self.spec.kind.separately(self.spec, seeds, self._spent)
        self._begin(self._spent)

    def _go_on(self, ended: Array, truncated: Array) -> None:
        self._games.keep(left := ~ended)
        self.count, self.scores, self._steps = int(left.sum()), self.scores[left], self._steps[left]
        self._idle_steps, self._abandon_at = self._idle_steps[left], self._abandon_at[left]


class Episodes:
    """Games as learning sees them: rewards are clipped and scaled, and a life may be an episode."""

    def __init__(
        self, games: Games, life_terminal: bool, reward_clip: bool, reward_scale: float
    ) -> None:
        self._games, self._life_terminal = games, life_terminal
        self._reward_clip, self._reward_scale = reward_clip, reward_scale
        self.states, self.at_start = games.states, games.at_start
        self._results: list[GameResult] = []

    def step(self, actions: Array) -> Step:
        step = self._games.step(actions)
        self._results += step.results
        rewards = np.clip(step.rewards, -1, 1) if self._reward_clip else step.rewards
        terminated = step.terminated | (step.life_lost & self._life_terminal)
        return step._replace(rewards=rewards * self._reward_scale, terminated=terminated)

    def take_results(self) -> list[GameResult]:
        """Of the games that have ended since the last call."""
        results, self._results = self._results, []
        return results
