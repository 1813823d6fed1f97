"""The games of an evaluation: a seed and a number name one, wherever it is played."""

import numpy as np

from breakout.games.batch import Games, Limits
from breakout.games.spec import STARTS, GameSpec, derive_seeds

# Keys of random streams. Training has 1 to 3, so no two of these three kinds share a game.
_PLAYBACK, _CHOOSING = 0, 4


def numbered_game(
    spec: GameSpec,
    seed: int,
    number: int,
    limits: Limits,
    with_screen: bool = False,
    choosing: bool = False,
) -> tuple[Games, np.random.Generator]:
    """A batch of one game, and the generator to draw its actions from.

    The games for `choosing` a run's best agent are not those that later score it.
    """
    game_seed, action_seed = derive_seeds(2, seed, _CHOOSING if choosing else _PLAYBACK, number)
    # Greedy play of the textbook has only 30 possible games, so deal each start in turn.
    # Neighbouring starts often lead to the same game; strides of 11 still visit all 30.
    start = (seed + 11 * number) % STARTS
    seeds = np.array([game_seed // (2 * STARTS) * STARTS + start])
    return Games(spec, seeds, limits, with_screen), np.random.default_rng(action_seed)
