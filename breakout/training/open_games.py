"""The workers' games. They need no TensorFlow, and so open while that loads."""

import dataclasses
import functools

import numpy as np

from breakout.games.batch import Games, Limits
from breakout.games.spec import GameSpec, derive_seeds
from breakout.games.statistics import Statistics, measure
from breakout.settings import Settings
from breakout.threads import Team
from breakout.training.plan import Plan

# Keys that keep the random streams of one seed apart.
_GAMES, _ACTIONS, _STATISTICS = range(1, 4)


class GamesInBackground:
    """Opens each thread's games. On Ray, one batch shows what the game is."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._team = plan, Team(plan.settings.stall_seconds)
        self.close = self._team.stop
        self.statistics: Statistics | None = None  # Of random play, for a new agent that needs it.
        self._futures = [
            self._team.start("Starting the game", functools.partial(self._open, worker))
            for worker in range(1 if plan.options.ray else plan.settings.threads)
        ]

    def result(self) -> list[Games]:
        return [self._team.result(future) for future in self._futures]

    def _open(self, worker: int) -> Games:
        plan, settings = self._plan, self._plan.settings
        games = open_games(settings, plan.game, plan.state.launches, worker)
        is_new = not (plan.checkpoint or settings.init_from)
        if worker == 0 and is_new and (settings.normalise or plan.game.kind.scales_rewards):
            random = np.random.default_rng([settings.seed, _STATISTICS])
            self.statistics = measure(games, random, settings.discount)
        return games


def open_games(settings: Settings, game: GameSpec, launch: int, worker: int) -> Games:
    """A worker's games. Each launch of a run plays new ones."""
    if settings.mix_sticky and worker % 2:
        game = dataclasses.replace(game, sticky=0.0)
    seeds = derive_seeds(settings.envs_per_thread, settings.seed, _GAMES, launch, worker)
    return Games(game, seeds, Limits(settings.max_game_steps, settings.idle_steps))


def action_random(settings: Settings, launch: int, worker: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, _ACTIONS, launch, worker])
