"""One numbered game, played by an agent that is not learning."""

import dataclasses

import numpy as np

from breakout.a3c.actor_critic import sample_actions
from breakout.agent import Agent
from breakout.errors import InputError
from breakout.games.batch import Games, Limits, Step
from breakout.games.spec import STARTS, Array, derive_seeds
from breakout.playback.rules import Rules

_PLAYBACK = 0  # Training's random streams have keys from 1, so these games are never its games.


class Game:
    def __init__(self, agent: Agent, rules: Rules, number: int, with_screen: bool = False) -> None:
        spec, self._network, self._greedy = agent.spec, agent.network, rules.greedy
        self.spec = spec.game
        if rules.sticky is not None:
            self.spec = dataclasses.replace(spec.game, sticky=rules.sticky)
        if self.spec.sticky and self.spec.pipeline == "toy":
            raise InputError("The toy games have no sticky actions. Leave out --sticky.")
        game_seed, action_seed = derive_seeds(2, rules.seed, _PLAYBACK, number)
        # Greedy play of the textbook has only 30 possible games, so deal each start in turn.
        # Neighbouring starts often lead to the same game; strides of 11 still visit all 30.
        start = (rules.seed + 11 * number) % STARTS
        self.seeds = np.array([game_seed // (2 * STARTS) * STARTS + start])
        limits = Limits(rules.max_steps, rules.idle_steps)
        self.batch = Games(self.spec, self.seeds, limits, with_screen)
        if self.batch.pipeline.action_names != spec.actions:
            raise InputError(f"The agent's actions, {spec.actions}, are not those of its game.")
        self.memory = self._network.blank_memory(1)
        self._random = np.random.default_rng(action_seed)

    def step(self, log_policy: Array, state: Array) -> Step:
        """Act on one row of a `Decision`."""
        best = np.argmax(log_policy)
        action = best if self._greedy else sample_actions(log_policy, self._random)
        step = self.batch.step(np.array([action]))
        self.memory = self._network.remember(state[None], step)
        return step
