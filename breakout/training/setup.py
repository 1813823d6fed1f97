"""The part of start-up that needs no TensorFlow, and so goes on while that loads."""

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


class Setup:
    """Opens each thread's games in the background. On Ray, one batch shows what the game is."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._team = plan, Team(plan.settings.stall_seconds)
        self.close = self._team.stop
        self._futures = [
            self._team.start("Starting the game", functools.partial(self._open, worker))
            for worker in range(1 if plan.ray else plan.settings.threads)
        ]

    def result(self, worker: int) -> tuple[Games, Statistics | None]:
        return self._team.result(self._futures[worker])

    def _open(self, worker: int) -> tuple[Games, Statistics | None]:
        plan, settings = self._plan, self._plan.settings
        games = open_games(settings, plan.game, plan.state.launches, worker)
        is_new = not (plan.checkpoint or settings.init_from)
        if worker == 0 and is_new and (settings.normalise or plan.game.kind.scales_rewards):
            random = np.random.default_rng([settings.seed, _STATISTICS])
            return games, measure(games, random, settings.discount)
        return games, None


def open_games(settings: Settings, game: GameSpec, launch: int, worker: int) -> Games:
    """A worker's games. Each launch of a run plays new ones."""
    if settings.mix_sticky and worker % 2:
        game = dataclasses.replace(game, sticky=0.0)
    seeds = derive_seeds(settings.envs_per_thread, settings.seed, _GAMES, launch, worker)
    return Games(game, seeds, Limits(settings.max_game_steps, settings.idle_steps))


def action_random(settings: Settings, launch: int, worker: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, _ACTIONS, launch, worker])
