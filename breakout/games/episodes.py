"""Games as learning sees them. Scores stay raw, and are for whole games."""

import numpy as np

from breakout.games.batch import GameResult, Games, Step
from breakout.games.spec import Array


class Episodes:
    """Rewards are clipped and scaled. An episode is a life or a whole game."""

    def __init__(
        self, games: Games, life_terminal: bool, reward_clip: bool, reward_scale: float
    ) -> None:
        self._games, self._life_terminal = games, life_terminal
        self._reward_clip, self._reward_scale = reward_clip, reward_scale
        self.states = games.states
        self.results: list[GameResult] = []  # Of the games that have ended, until they are taken.

    def step(self, actions: Array) -> Step:
        step = self._games.step(actions)
        self.results += step.results
        rewards = np.clip(step.rewards, -1, 1) if self._reward_clip else step.rewards
        terminated = step.terminated | (step.life_lost & self._life_terminal)
        return step._replace(rewards=rewards * self._reward_scale, terminated=terminated)
