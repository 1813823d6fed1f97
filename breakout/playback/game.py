"""One numbered game, played by an agent that is not learning."""

import numpy as np

from breakout.a3c.actor_critic import sample_actions
from breakout.agent import Agent
from breakout.games.batch import Limits, Step
from breakout.games.numbered import numbered_game, with_sticky
from breakout.games.spec import Array
from breakout.playback.rules import Rules


class Game:
    def __init__(self, agent: Agent, rules: Rules, number: int, with_screen: bool = False) -> None:
        self._network, self._greedy = agent.network, rules.greedy
        self.spec = with_sticky(agent.spec.game, rules.sticky)
        limits = Limits(rules.max_steps, rules.idle_steps)
        self.batch, self._random = numbered_game(self.spec, rules.seed, number, limits, with_screen)
        agent.spec.check_fits(self.batch)
        self.memory = self._network.blank_memory(1)

    def step(self, log_policy: Array, state: Array) -> Step:
        """Act on one row of a `Decision`."""
        best = np.argmax(log_policy)
        action = best if self._greedy else sample_actions(log_policy, self._random)
        step = self.batch.step(np.array([action]))
        self.memory = self._network.remember(state[None], step.actions, step.rewards)
        return step
