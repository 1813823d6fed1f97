"""Atari games. ale-py steps them and prepares their frames in C++, without the GIL."""

import threading
import time
from typing import Any

import numpy as np
from ale_py import ALEInterface, AtariVectorEnv, LoggerMode

from breakout.errors import InputError
from breakout.games.actions import OneChoice
from breakout.games.atari_modes import ModeVectorEnv, open_emulator
from breakout.games.spec import (
    CROPPED_ROWS,
    FRAME_SIZE,
    STACK_SHAPE,
    UNCROPPED_HEIGHT,
    Array,
    GameSpec,
    Kind,
    Outcome,
)
from breakout.threads import sign_of_life

# Creating a game holds the GIL for a fifth of a second. Making them a group at a time,
# one group after another, keeps Ctrl-C and the console alive during start-up.
GROUP_SIZE = 8
_creating = threading.Lock()

ALEInterface.setLoggerMode(LoggerMode.Error)


class Atari(Kind):
    name = "native"
    start_rule = "up to 30 random no-op frames"
    options = ("sticky", "crop", "life_terminal", "env_kwargs")
    actions: OneChoice
    _lives: Array

    @classmethod
    def check_can_open(cls, spec: GameSpec) -> None:
        if unknown := spec.env_kwargs.keys() - {"mode", "difficulty", "full_action_space"}:
            raise InputError(
                f"Atari takes mode, difficulty and full_action_space, and not {min(unknown)}."
            )
        every = spec.env_kwargs.get("full_action_space", False)
        if not isinstance(every, bool):
            raise InputError(f"full_action_space must be true or false, not {every!r}.")
        if spec.env_kwargs:
            open_emulator(spec, 0)

    @classmethod
    def separately(cls, spec: GameSpec, seeds: Array, spent: Kind | None) -> Kind:
        return cls(spec, seeds, with_screen=False, group_size=1)

    def __init__(
        self, spec: GameSpec, seeds: Array, with_screen: bool, group_size: int = GROUP_SIZE
    ) -> None:
        self._rows = CROPPED_ROWS if spec.crop else slice(None)
        height = UNCROPPED_HEIGHT if spec.crop else FRAME_SIZE
        starts = range(0, len(seeds), group_size)
        groups = [slice(start, min(start + group_size, len(seeds))) for start in starts]
        self._envs = [(_create(spec, len(seeds[g]), img_height=height), g) for g in groups]
        self._group_count = len(groups)
        if with_screen:
            # The vector environment cannot render. A colour twin, given the first game's seed
            # and actions, stays in step with it.
            twin = _create(spec, 1, grayscale=False, img_height=210, img_width=160)
            self._envs.append((twin, slice(0, 1)))
        self.actions = OneChoice(tuple(each.name for each in self._envs[0][0].ale.get_action_set()))
        newest = self._observe([env.reset(seed=seeds[group]) for env, group in self._envs])
        self.observations = np.repeat(newest, STACK_SHAPE[0], axis=1)

    def advance(self, actions: Array) -> Outcome:
        if actions.min() < 0 or actions.max() >= len(self.actions.names):
            raise ValueError(f"Actions out of range: {actions}")  # The emulator would hang.
        for env, group in self._envs:
            env.send(actions[group])
        results = [env.recv() for env, _ in self._envs]
        lives_before = self._lives
        newest = self._observe(results)
        played = results[: self._group_count]
        rewards = np.concatenate([result[1] for result in played])
        game_over = np.concatenate([result[2] for result in played])
        self.observations = np.concatenate([self.observations[:, 1:], newest], axis=1)
        # ale-py's own stack would start a game with black frames, which look like a huge movement.
        self.observations[game_over] = newest[game_over]
        return Outcome(actions, rewards, self._lives < lives_before, game_over)

    def restart(self, which: Array) -> None:
        results = [env.reset(options={"reset_mask": which[group]}) for env, group in self._envs]
        newest = self._observe(results)
        self.observations = np.where(which[:, None, None, None], newest, self.observations)

    def keep(self, which: Array) -> None:
        super().keep(which)
        kept = [env for (env, _), keeps in zip(self._envs, which, strict=True) if keeps]
        self._envs = [(env, slice(index, index + 1)) for index, env in enumerate(kept)]
        self._lives, self._group_count = self._lives[which], len(kept)

    def screen(self) -> Array:
        return self._screen

    def _observe(self, results: list[Any]) -> Array:
        """Note the lives and the screen, and return the newest frames: (N, 1, 84, 84)."""
        played = results[: self._group_count]
        self._lives = np.concatenate([result[-1]["lives"] for result in played])
        for twin_result in results[self._group_count :]:
            self._screen: Array = twin_result[0][0, 0]
        return np.concatenate([result[0][:, :, self._rows] for result in played])


def _create(spec: GameSpec, count: int, **picture: Any) -> Any:
    sign_of_life(waiting=True)
    with _creating:
        time.sleep(0.02)  # Lets the main thread notice a signal.
        sign_of_life()
        if spec.env_kwargs.keys() & {"mode", "difficulty"}:
            return ModeVectorEnv(spec, **picture)
        return AtariVectorEnv(
            spec.game,
            count,
            num_threads=1,
            repeat_action_probability=spec.sticky,
            reward_clipping=False,  # Scores are raw; learning clips for itself.
            autoreset_mode="SameStep",  # The default would drop the action after a game's end.
            max_num_frames_per_episode=2**31 - 1,  # `Games` applies the limits.
            stack_num=1,
            use_fire_reset=False,  # The agent serves for itself, as in the paper.
            **spec.env_kwargs,
            **picture,
        )
