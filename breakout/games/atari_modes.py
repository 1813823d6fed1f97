"""Atari games in another mode or difficulty, which ale-py's vector environment cannot set.

This does its work in Python, and so holds the GIL and is slower.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
from ale_py import ALEInterface, roms

from breakout.errors import InputError
from breakout.games.spec import FRAME_SIZE, Array, GameSpec


def open_emulator(spec: GameSpec, seed: int) -> ALEInterface:
    emulator = ALEInterface()
    emulator.setInt("random_seed", seed)
    emulator.setFloat("repeat_action_probability", spec.sticky)
    emulator.loadROM(roms.get_rom_path(spec.game))
    for name, available, choose in (
        ("mode", emulator.getAvailableModes(), emulator.setMode),
        ("difficulty", emulator.getAvailableDifficulties(), emulator.setDifficulty),
    ):
        if (wanted := spec.env_kwargs.get(name, available[0])) not in available:
            raise InputError(f"{spec.game}'s {name} must be one of {available}, not {wanted!r}.")
        choose(int(wanted))
    return emulator


class ModeVectorEnv:
    """As much of `AtariVectorEnv` as `Atari` uses."""

    def __init__(
        self, spec: GameSpec, img_height: int, img_width: int = FRAME_SIZE, grayscale: bool = True
    ) -> None:
        self._spec, self._grey = spec, grayscale
        emulator = open_emulator(spec, 0)
        height, width = emulator.getScreenDims()
        self._shorten, self._narrow = _overlaps(height, img_height), _overlaps(width, img_width)
        every = spec.env_kwargs.get("full_action_space")
        self._actions = emulator.getLegalActionSet() if every else emulator.getMinimalActionSet()
        self.ale = SimpleNamespace(get_action_set=self._actions.copy)

    def reset(self, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Array]]:
        if seed is not None:
            self._emulators = [open_emulator(self._spec, int(each)) for each in seed]
            self._randoms = [np.random.default_rng(each) for each in seed]
            self._frames = [self._start(index) for index in range(len(seed))]
        else:
            for index in np.flatnonzero(options["reset_mask"]).tolist():
                self._frames[index] = self._start(index)
        return self._observations()

    def send(self, actions: Array) -> None:
        self._rewards, self._over = np.zeros(len(actions)), np.zeros(len(actions), bool)
        for index, emulator in enumerate(self._emulators):
            screens = []
            for frame in range(4):
                self._rewards[index] += emulator.act(self._actions[actions[index]])
                screens += [self._screen(emulator)] if frame >= 2 else []
            self._over[index] = emulator.game_over()
            newest = self._resized(np.maximum(*screens))  # Some objects flicker.
            self._frames[index] = self._start(index) if self._over[index] else newest

    def recv(self) -> tuple[Any, ...]:
        frames, info = self._observations()
        return frames, self._rewards, self._over, info

    def _start(self, index: int) -> Array:
        (emulator := self._emulators[index]).reset_game()
        for _ in range(self._randoms[index].integers(30)):
            emulator.act(0)
        return self._resized(self._screen(emulator))

    def _screen(self, emulator: ALEInterface) -> Array:
        return np.asarray(emulator.getScreenGrayscale() if self._grey else emulator.getScreenRGB())

    def _resized(self, screen: Array) -> Array:
        """As OpenCV's INTER_AREA, which ale-py uses. An agent notices any other way."""
        planes = np.moveaxis(np.atleast_3d(screen), 2, 0)
        small = np.rint(self._shorten @ planes @ self._narrow.T).astype(np.uint8)
        return np.asarray(small[0] if self._grey else np.moveaxis(small, 0, 2))

    def _observations(self) -> tuple[Array, dict[str, Array]]:
        lives = np.array([emulator.lives() for emulator in self._emulators])
        return np.stack(self._frames)[:, None], {"lives": lives}


def _overlaps(before: int, after: int) -> Array:
    """(after, before): the share that each old pixel has in each new one."""
    edges = np.linspace(0, before, after + 1)
    covered = np.clip(edges[:, None] - np.arange(before), 0, 1)  # Of each pixel, up to each edge.
    return np.asarray(np.diff(covered, axis=0) * after / before, np.float32)
