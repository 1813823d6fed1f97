"""Any Gymnasium environment with discrete actions."""

import math
import weakref
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np

from breakout.errors import InputError, RunError
from breakout.games.actions import Actions
from breakout.games.environments import Env, make_environment
from breakout.games.spec import Array, GameSpec, Kind, Outcome, picture_axes


class Gymnasium(Kind):
    name = "gymnasium"
    start_rule = "the environment's own"
    # The rewards' sizes may be the task, and a vector may need more digits than bfloat16 has.
    defaults = MappingProxyType({"steps": 1_000_000, "reward_clip": False, "bfloat16": False})
    max_threads = 2  # An environment holds the GIL, so more would only add staleness.
    stacks_frames = restarts_itself = False
    scales_rewards = True

    @classmethod
    def check_can_open(cls, spec: GameSpec) -> None:
        make_environment(spec).close()

    def __init__(self, spec: GameSpec, seeds: Array, with_screen: bool) -> None:
        self._name = spec.game
        self._envs = [make_environment(spec) for _ in seeds]
        first = self._envs[0]
        if len({id(env.unwrapped) for env in self._envs}) < len(seeds):
            raise InputError(f"{spec.game} must make a new environment at each call.")
        self._renders = with_screen and "rgb_array" in first.metadata.get("render_modes", ())
        if self._renders:
            first.unwrapped.render_mode = "rgb_array"
        else:  # One that has drawn would close pygame, and our window with it.
            weakref.finalize(self, _close, self._envs)
        self.steps_per_second = round(first.metadata.get("render_fps") or self.steps_per_second)

        actions, seen = first.action_space, first.observation_space
        assert isinstance(actions, gymnasium.spaces.Discrete)
        start = int(actions.start)
        self.actions = Actions(tuple(str(start + i) for i in range(actions.n)), start)
        self._shape = seen.shape or (1,)
        self._dtype = (
            np.uint8 if seen.dtype == np.uint8 and picture_axes(self._shape) else np.float32
        )
        starts = [env.reset(seed=int(seed))[0] for env, seed in zip(self._envs, seeds, strict=True)]
        self.observations = self._stack(starts)

    def advance(self, actions: Array) -> Outcome:
        chosen = zip(self._envs, map(self.actions.for_game, actions), strict=True)
        seen, rewards, over, truncated, _ = zip(*(env.step(a) for env, a in chosen), strict=True)
        self.observations = self._stack(seen)
        points = self._finite(np.array(rewards, float).reshape(len(actions)), "a reward")
        game_over, cut_off = np.array(over, bool), np.array(truncated, bool)
        return Outcome(actions, points, np.zeros_like(game_over), game_over, cut_off)

    def restart(self, which: Array) -> None:
        starts = [self._envs[i].reset()[0] for i in np.flatnonzero(which)]
        self.observations = self.observations.copy()
        self.observations[which] = self._stack(starts)

    def screen(self) -> Array:
        if not self._renders:
            return np.zeros((210, 160, 3), np.uint8)
        return np.asarray(self._envs[0].render(), np.uint8)[..., :3]

    def _stack(self, observations: Sequence[Any]) -> Array:
        stacked = np.array(observations, self._dtype)
        if stacked[0].size != math.prod(self._shape):
            raise RunError(
                f"{self._name} declares observations of {self._shape}, and gave {stacked[0].shape}."
            )
        return self._finite(stacked.reshape(-1, *self._shape), "an observation")

    def _finite(self, array: Array, what: str) -> Array:
        if not np.isfinite(array).all():
            raise RunError(f"{self._name} gave {what} that is NaN or infinite.")
        return array


def _close(envs: list[Env]) -> None:
    for env in envs:
        env.close()
