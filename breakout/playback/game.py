"""One numbered game, played by an agent that is not learning."""

import numpy as np

from breakout.a3c.network import Outputs
from breakout.agent import Agent
from breakout.games.batch import Step
from breakout.games.numbered import numbered_game
from breakout.games.spec import States
from breakout.settings.rules import Rules


class Game:
    def __init__(self, agent: Agent, rules: Rules, number: int, with_screen: bool = False) -> None:
        self._agent, self._greedy = agent, rules.greedy
        spec, limits = rules.game_and_limits(agent.spec.game)
        self.batch, self._random = numbered_game(
            spec, rules.seed, number, limits, with_screen, rules.choosing
        )
        agent.spec.check_fits(self.batch)
        self._memory = agent.blank_memory(1)

    def states(self) -> States:
        return self.batch.states() | self._memory

    def step(self, outputs: Outputs) -> Step:
        policy = outputs.policy
        step = self.batch.step(
            np.asarray(policy.mode() if self._greedy else policy.sample(self._random))
        )
        self._memory = self._agent.remember(outputs, step.actions, step.rewards)
        return step
