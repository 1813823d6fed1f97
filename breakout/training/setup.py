"""The part of start-up that needs no TensorFlow, and so goes on while that loads."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from breakout.games.batch import Games, Limits
from breakout.games.spec import GameSpec, Statistics, derive_seeds
from breakout.games.statistics import measure
from breakout.settings import Settings
from breakout.threads import in_background
from breakout.training.plan import Plan, game_spec

# Keys that keep the random streams of one seed apart.
_GAMES, _ACTIONS, _STATISTICS = range(1, 4)


class Setup:
    """Opens each thread's games in the background. On Ray, one batch shows what the game is."""

    def __init__(self, plan: Plan) -> None:
        settings, closed = plan.settings, threading.Event()
        self.close = closed.set
        opening = functools.partial(open_games, settings, plan.state.launches, game=plan.game)
        self.games = [
            in_background("games", functools.partial(opening, worker, closed.is_set))
            for worker in range(1 if plan.ray else settings.threads)
        ]
        self.statistics: Future[Statistics] | None = None
        wanted = settings.normalise or settings.pipeline == "gymnasium"
        if wanted and not plan.checkpoint and not settings.init_from:
            random, games = np.random.default_rng([settings.seed, _STATISTICS]), self.games[0]
            self.statistics = in_background(
                "statistics", lambda: measure(games.result(), random, settings.discount)
            )


def open_games(
    settings: Settings,
    launch: int,
    worker: int,
    stopping: Callable[[], bool] = lambda: False,
    game: GameSpec | None = None,
) -> Games:
    """A worker's games. Each launch of a run plays new ones."""
    seeds = derive_seeds(settings.envs_per_thread, settings.seed, _GAMES, launch, worker)
    limits = Limits(settings.max_game_steps, settings.idle_steps)
    return Games(game or game_spec(settings), seeds, limits, stopping=stopping)


def action_random(settings: Settings, launch: int, worker: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, _ACTIONS, launch, worker])
