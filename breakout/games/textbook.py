"""The chapter's pipeline: one gymnasium game of Breakout, with frames from scikit-image."""

import ale_py
import gymnasium
import numpy as np
from skimage.color import rgb2gray
from skimage.transform import resize

from breakout.games.spec import (
    CROPPED_ROWS,
    FRAME_SIZE,
    STARTS,
    UNCROPPED_HEIGHT,
    Array,
    GameSpec,
    Outcome,
)

FIRE = 0  # The network's outputs 0, 1 and 2 are the emulator's actions 1, 2 and 3.

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class FramePreparer:
    def __init__(self, spec: GameSpec) -> None:
        self._spec = spec
        self._colour = np.zeros((210, 160, 3), np.uint8)
        self._grey = np.zeros((210, 160))

    def prepare(self, previous: Array, current: Array) -> Array:
        """Two (210, 160, 3) screens as one (84, 84) uint8 frame."""
        colour = np.maximum(previous, current)
        # Few rows change in a step, and the rest are already grey.
        changed = (colour != self._colour).reshape(len(colour), -1).any(axis=1)
        self._colour, self._grey[changed] = colour, rgb2gray(colour[changed])
        shape = (UNCROPPED_HEIGHT if self._spec.crop else FRAME_SIZE, FRAME_SIZE)
        small = resize(self._grey, shape, mode="constant", anti_aliasing=self._spec.anti_aliasing)
        frame: Array = (small * 255).astype(np.uint8)
        return frame[CROPPED_ROWS] if self._spec.crop else frame


class TextbookPipeline:
    action_names: tuple[str, ...] = ("FIRE", "RIGHT", "LEFT")
    start_rule = "1 to 30 FIRE steps, and FIRE after each lost life"

    def __init__(self, spec: GameSpec, seed: int) -> None:
        self._preparer = FramePreparer(spec)
        self._random = np.random.default_rng(seed)
        # The equivalent of the chapter's BreakoutDeterministic-v4, which ale-py has dropped.
        self._env = gymnasium.make(
            "ALE/Breakout-v5",
            frameskip=4,
            repeat_action_probability=spec.sticky,
            max_num_frames_per_episode=None,  # `Games` applies the limits.
            disable_env_checker=True,
        )
        self._must_serve = False
        self.frames: Array
        self._start(1 + seed % STARTS, seed)

    def advance(self, actions: Array) -> Outcome:
        action = FIRE if self._must_serve else int(actions[0])
        lives_before = self._lives
        reward, game_over = self._play(action)
        life_lost = self._must_serve = self._lives < lives_before
        if game_over:
            self._start()
        elif life_lost:
            self._fill_stack()
        else:
            self.frames = np.concatenate([self.frames[:, 1:], self._frame()], axis=1)
        return Outcome(*(np.array([x]) for x in (action, reward, life_lost, game_over)))

    def restart(self, which: Array) -> None:
        if which[0]:
            self._start()

    def screen(self) -> Array:
        return self._screen

    def _start(self, fire_steps: int | None = None, seed: int | None = None) -> None:
        self._screen: Array = self._env.reset(seed=seed)[0]
        for _ in range(fire_steps or self._random.integers(1, STARTS, endpoint=True)):
            self._play(FIRE)
        self._must_serve = False
        self._fill_stack()

    def _play(self, action: int) -> tuple[float, bool]:
        self._previous_screen = self._screen
        self._screen, reward, game_over, _, info = self._env.step(action + 1)
        self._lives: int = info["lives"]
        return float(reward), game_over

    def _frame(self) -> Array:
        return self._preparer.prepare(self._previous_screen, self._screen)[None, None]

    def _fill_stack(self) -> None:
        self.frames = np.repeat(self._frame(), 4, axis=1)
