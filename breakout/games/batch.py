"""A batch of games with scorekeeping and limits: the one interface that agents play through."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from breakout.games.generic import GymnasiumPipeline
from breakout.games.native import NativePipeline
from breakout.games.spec import Array, GameSpec, Pipeline
from breakout.games.textbook import TextbookPipeline
from breakout.games.toy import ToyPipeline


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
    rewards: Array  # (N,) raw points
    life_lost: Array  # (N,) bool
    game_over: Array  # (N,) bool
    truncated: Array  # (N,) bool
    frames_at_cutoff: Array  # As `frames`, after the step, before any truncated game restarted
    results: list[GameResult]


class Games:
    def __init__(
        self,
        spec: GameSpec,
        seeds: Array,
        limits: Limits,
        with_screen: bool = False,
        stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        """Opening many games is slow, so it gives up as soon as `stopping` says so."""
        self.spec = spec
        self.pipeline: Pipeline
        if spec.pipeline == "textbook":
            self.pipeline = TextbookPipeline(spec, seeds)
        elif spec.pipeline == "toy":
            self.pipeline = ToyPipeline(spec, seeds)
        elif spec.pipeline == "gymnasium":
            self.pipeline = GymnasiumPipeline(spec, seeds, with_screen)
        else:
            self.pipeline = NativePipeline(spec, seeds, with_screen, stopping)
        self.count = len(seeds)
        self.scores = np.zeros(self.count)
        self._limits = limits
        self._steps = np.zeros(self.count, np.int64)
        self._idle_steps = np.zeros(self.count, np.int64)

    @property
    def frames(self) -> Array:
        """What the agent sees now. For Atari, (N, 4, 84, 84) uint8 with the oldest frame first."""
        return self.pipeline.frames

    def step(self, actions: Array) -> Step:
        if actions.min() < 0 or actions.max() >= len(self.pipeline.action_names):
            raise ValueError(f"Actions out of range: {actions}")  # The emulator would hang.
        outcome = self.pipeline.advance(actions)
        self.scores += outcome.rewards
        self._steps += 1
        self._idle_steps += 1
        self._idle_steps[(outcome.rewards != 0) | outcome.life_lost] = 0

        truncated = (self._steps >= self._limits.max_steps) | outcome.truncated
        if self._limits.idle_steps:
            truncated |= self._idle_steps >= self._limits.idle_steps
        truncated &= ~outcome.game_over
        frames_at_cutoff = self.frames
        if (waiting := truncated | outcome.needs_restart).any():
            self.pipeline.restart(waiting)

        ended = outcome.game_over | truncated
        results = [
            GameResult(int(i), float(self.scores[i]), int(self._steps[i]), bool(truncated[i]))
            for i in np.flatnonzero(ended)
        ]
        self._clear(ended)
        return Step(*outcome[:4], truncated, frames_at_cutoff, results)

    def restart(self) -> None:
        """Abandon every game in progress."""
        everything = np.ones(self.count, bool)
        self.pipeline.restart(everything)
        self._clear(everything)

    def _clear(self, which: Array) -> None:
        self.scores[which] = self._steps[which] = self._idle_steps[which] = 0
