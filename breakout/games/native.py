"""The fast pipeline: ale-py steps the games and prepares their frames in C++, without the GIL."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from ale_py import ALEInterface, AtariVectorEnv, LoggerMode

from breakout.games.spec import (
    CROPPED_ROWS,
    FRAME_SIZE,
    STACK_SHAPE,
    STEPS_PER_SECOND,
    UNCROPPED_HEIGHT,
    Array,
    GameSpec,
    Outcome,
)

# Creating a game holds the GIL for a fifth of a second. Making them a group at a time,
# one group after another, keeps Ctrl-C and the console alive during start-up.
GROUP_SIZE = 8
_creating = threading.Lock()

ALEInterface.setLoggerMode(LoggerMode.Error)


class NativePipeline:
    steps_per_second = STEPS_PER_SECOND
    start_rule = "up to 30 random no-op frames, then FIRE"

    def __init__(
        self, spec: GameSpec, seeds: Array, with_screen: bool, stopping: Callable[[], bool]
    ) -> None:
        self._rows = CROPPED_ROWS if spec.crop else slice(None)
        height = UNCROPPED_HEIGHT if spec.crop else FRAME_SIZE
        starts = range(0, len(seeds), GROUP_SIZE)
        groups = [slice(start, min(start + GROUP_SIZE, len(seeds))) for start in starts]
        self._envs = [
            (_create(spec, len(seeds[g]), stopping, img_height=height), g) for g in groups
        ]
        self._group_count = len(groups)
        if with_screen:
            # The vector environment cannot render. A colour twin, given the first game's seed
            # and actions, stays in step with it.
            twin = _create(spec, 1, stopping, grayscale=False, img_height=210, img_width=160)
            self._envs.append((twin, slice(0, 1)))
        self.action_names = tuple(action.name for action in self._envs[0][0].ale.get_action_set())
        newest = self._observe([env.reset(seed=seeds[group]) for env, group in self._envs])
        self.frames = np.repeat(newest, STACK_SHAPE[0], axis=1)

    def advance(self, actions: Array) -> Outcome:
        for env, group in self._envs:
            env.send(actions[group])
        results = [env.recv() for env, _ in self._envs]
        lives_before = self._lives
        newest = self._observe(results)
        played = results[: self._group_count]
        rewards = np.concatenate([result[1] for result in played])
        game_over = np.concatenate([result[2] for result in played])
        self.frames = np.concatenate([self.frames[:, 1:], newest], axis=1)
        # ale-py's own stack would start a game with black frames, which look like a huge movement.
        self.frames[game_over] = newest[game_over]
        return Outcome(actions, rewards, self._lives < lives_before, game_over)

    def restart(self, which: Array) -> None:
        results = [env.reset(options={"reset_mask": which[group]}) for env, group in self._envs]
        self.frames = np.where(which[:, None, None, None], self._observe(results), self.frames)

    def _observe(self, results: list[Any]) -> Array:
        """Note the lives and the screen, and return the newest frames: (N, 1, 84, 84)."""
        played = results[: self._group_count]
        self._lives = np.concatenate([result[-1]["lives"] for result in played])
        for twin_result in results[self._group_count :]:
            self.screen: Array = twin_result[0][0, 0]
        return np.concatenate([result[0][:, :, self._rows] for result in played])


def _create(
    spec: GameSpec, count: int, stopping: Callable[[], bool], **picture: Any
) -> AtariVectorEnv:
    with _creating:
        time.sleep(0.02)  # Lets the main thread notice a signal.
        if stopping():
            raise CancelledError
        return AtariVectorEnv(
            spec.game,
            count,
            num_threads=1,
            repeat_action_probability=spec.sticky,
            reward_clipping=False,  # Scores are raw; learning clips for itself.
            autoreset_mode="SameStep",  # The default would drop the action after a game's end.
            max_num_frames_per_episode=2**31 - 1,  # `Games` applies the limits.
            stack_num=1,
            **picture,
        )
