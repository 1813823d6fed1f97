"""The chapter's game: one game of Breakout, with frames as scikit-image makes them."""

import numpy as np
import scipy
import skimage
from ale_py import AtariVectorEnv

from breakout.games.actions import OneChoice
from breakout.games.spec import (
    CROPPED_ROWS,
    FRAME_SIZE,
    STARTS,
    UNCROPPED_HEIGHT,
    Array,
    GameSpec,
    Kind,
    Outcome,
)

FIRE = 0  # The network's outputs 0, 1 and 2 are the emulator's actions 1, 2 and 3.

SCREEN_SHAPE = (210, 160)


class FramePreparer:
    """The chapter's `pre_processing`: the maximum of two screens, in grey, resized.

    Resizing is linear and treats rows and columns apart. So it is two matrix products, and
    resizing an identity matrix tells us each matrix.
    """

    def __init__(self, spec: GameSpec) -> None:
        def resizer(before: int, after: int) -> "scipy.sparse.csr_array":
            options = {"mode": "constant", "anti_aliasing": spec.anti_aliasing, "clip": False}
            matrix = skimage.transform.resize(np.eye(before), (after, before), **options)
            return scipy.sparse.csr_array(matrix)

        height, width = SCREEN_SHAPE
        self._narrow = resizer(width, FRAME_SIZE)
        self._shorten = resizer(height, UNCROPPED_HEIGHT if spec.crop else FRAME_SIZE)
        self._rows = CROPPED_ROWS if spec.crop else slice(None)
        self._colour = np.zeros((*SCREEN_SHAPE, 3), np.uint8)
        self._narrowed = np.zeros((height, FRAME_SIZE))

    def prepare(self, previous: Array, current: Array) -> Array:
        """Two (210, 160, 3) screens as one (84, 84) uint8 frame."""
        colour = np.maximum(previous, current)
        # Few rows change in a step, and the rest are already grey and narrow.
        changed = (colour != self._colour).reshape(len(colour), -1).any(axis=1)
        grey = skimage.color.rgb2gray(colour[changed])
        self._colour, self._narrowed[changed] = colour, (self._narrow @ grey.T).T
        frame: Array = (self._shorten @ self._narrowed * 255).astype(np.uint8)
        return frame[self._rows]


class Textbook(Kind):
    name = "textbook"
    start_rule = "1 to 30 FIRE steps, and FIRE after each lost life"
    options = ("sticky", "crop", "life_terminal", "anti_aliasing")
    max_separate = 1
    actions = OneChoice(("FIRE", "RIGHT", "LEFT"))

    def __init__(self, spec: GameSpec, seeds: Array, with_screen: bool) -> None:
        (seed,) = map(int, seeds)
        self._preparer = FramePreparer(spec)
        self._random = np.random.default_rng(seed)
        # The screens of the chapter's BreakoutDeterministic-v4, which ale-py has dropped.
        # Unlike `gymnasium.make`'s environment, this one releases the GIL while it steps.
        self._env = AtariVectorEnv(
            "breakout",
            1,
            num_threads=1,
            repeat_action_probability=spec.sticky,
            max_num_frames_per_episode=2**31 - 1,  # `Games` applies the limits.
            img_height=SCREEN_SHAPE[0],
            img_width=SCREEN_SHAPE[1],
            grayscale=False,
            stack_num=1,
            maxpool=False,
            noop_max=0,
            use_fire_reset=False,
            reward_clipping=False,
        )
        self._must_serve = False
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
            self.observations = np.concatenate([self.observations[:, 1:], self._frame()], axis=1)
        return Outcome(
            np.array([action]), np.array([reward]), np.array([life_lost]), np.array([game_over])
        )

    def restart(self, which: Array) -> None:
        if which[0]:
            self._start()

    def screen(self) -> Array:
        return self._screen

    def _start(self, fire_steps: int | None = None, seed: int | None = None) -> None:
        self._screen: Array = self._env.reset(seed=seed)[0][0, 0]
        for _ in range(fire_steps or self._random.integers(1, STARTS, endpoint=True)):
            self._play(FIRE)
        self._must_serve = False
        self._fill_stack()

    def _play(self, action: int) -> tuple[float, bool]:
        screens, rewards, game_over, _, info = self._env.step(np.array([action + 1]))
        self._previous_screen, self._screen = self._screen, screens[0, 0]
        self._lives: int = info["lives"][0]
        return float(rewards[0]), bool(game_over[0])

    def _frame(self) -> Array:
        return self._preparer.prepare(self._previous_screen, self._screen)[None, None]

    def _fill_stack(self) -> None:
        self.observations = np.repeat(self._frame(), 4, axis=1)
