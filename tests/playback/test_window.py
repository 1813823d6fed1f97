import numpy as np
import pygame
import pytest

from breakout.playback.window import Window
from tests.helpers import train_toy


def show(keys, polls=40, pictures_wanted=None):
    """Press the keys as the window opens. Returns it, the pictures taken and the last shown."""
    window, taken, seen = Window(), [], []

    def pictures():
        while True:
            taken.append(np.full((40, 60, 3), len(taken), np.uint8))
            yield taken[-1]

    def keep_open():
        seen.append(pygame.display.get_surface().get_at((5, 5)).r)
        return len(taken) < pictures_wanted if pictures_wanted else len(seen) < polls

    # The keys wait for the window's first look at its events, however slow the machine.
    pygame.display.init()
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    window.speed = 0.25 if keys else 8
    window.show(pictures(), keep_open)
    return window, len(taken), seen


def test_it_plays_by_itself():
    _, taken, seen = show([], pictures_wanted=6)
    assert taken == 6
    assert seen[-1] == taken - 1


def test_space_pauses_and_resumes():
    assert show([pygame.K_SPACE], polls=150)[1] == 1
    assert show([pygame.K_SPACE] * 2, pictures_wanted=2)[1] == 2


def test_right_takes_single_steps():
    window, taken, seen = show([pygame.K_RIGHT] * 3, polls=150)
    assert (window.paused, taken, seen[-1]) == (True, 4, 3)


@pytest.mark.parametrize(
    ("keys", "speed"),
    [([pygame.K_UP] * 2, 1), ([pygame.K_UP] * 9, 8), ([pygame.K_DOWN] * 3, 0.125)],
)
def test_up_and_down_change_speed(keys, speed):
    assert show(keys, polls=3)[0].speed == speed


@pytest.mark.parametrize("key", [pygame.K_q, pygame.K_ESCAPE])
def test_quitting(key):
    assert show([key])[1:] == (1, [])


@pytest.mark.slow
def test_closing_the_watch_window_leaves_training_running(tmp_path):
    closed_at = []

    def close_the_window(progress):
        if not closed_at and pygame.display.get_init() and pygame.display.get_surface():
            pygame.event.post(pygame.event.Event(pygame.QUIT))
            closed_at.append(progress.steps)
        return not closed_at or pygame.display.get_init() or progress.steps < closed_at[0] + 500

    result = train_toy(tmp_path, watch=True, callback=close_the_window)
    assert result.progress.steps >= closed_at[0] + 500
    assert result.progress.fraction_done < 1
