"""A window that shows pictures at the game's true speed. It must run on the main thread."""

import os
import sys
import time
from collections.abc import Callable, Iterator

from breakout.errors import InputError
from breakout.games.spec import Array, Kind

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame

KEYS = "Space: pause   Right: step   Up/Down: speed   Q: quit"
SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8)


def display_driver() -> str | None:
    """The name of the display system, or None if no window could be seen."""
    hints = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    if sys.platform == "linux" and not any(map(os.environ.get, hints)):
        return None  # Asking SDL would print its complaints.
    try:
        pygame.display.init()
    except pygame.error:
        return None
    driver = pygame.display.get_driver()
    pygame.display.quit()
    fell_back = driver in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER")
    return None if fell_back else driver


def require_display(alternative: str) -> None:
    if display_driver() is None:
        raise InputError(f"There is no display to open a window on. {alternative}")


class Window:
    def __init__(self, rate: int = Kind.steps_per_second) -> None:
        self._rate = rate  # Pictures a second.
        self.speed: float = 1
        self.paused = False
        self._closed = False
        self._steps_asked = 0

    def show(self, pictures: Iterator[Array], keep_open: Callable[[], bool] = lambda: True) -> None:
        """Return when the pictures run out, the user quits, or `keep_open` says no."""
        picture = next(pictures, None)
        if picture is None:
            return
        pygame.display.init()
        try:
            pygame.display.set_mode((picture.shape[1], picture.shape[0]), pygame.RESIZABLE)
            due = time.monotonic()
            while picture is not None:
                self._paint(picture)
                # Counting from the last deadline keeps time, unless we have fallen far behind.
                due = max(due + 1 / (self._rate * self.speed), time.monotonic() - 0.1)
                if not self._wait(due, picture, keep_open):
                    break
                picture = next(pictures, None)
        finally:
            pygame.display.quit()

    def _wait(self, due: float, picture: Array, keep_open: Callable[[], bool]) -> bool:
        """Serve the keys until the next picture is wanted. False means that none is."""
        while True:
            if events := pygame.event.get():
                for event in events:
                    self._handle(event)
                self._paint(picture)
            if self._closed or not keep_open():
                return False
            if self._steps_asked:
                self._steps_asked -= 1
                return True
            if not self.paused and time.monotonic() >= due:
                return True
            time.sleep(0.004)

    def _handle(self, event: pygame.event.Event) -> None:
        key = event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or key in (pygame.K_q, pygame.K_ESCAPE):
            self._closed = True
        elif key == pygame.K_SPACE:
            self.paused = not self.paused
        elif key == pygame.K_RIGHT:
            self.paused = True
            self._steps_asked += 1
        elif key in (pygame.K_UP, pygame.K_DOWN):
            index = SPEEDS.index(self.speed) + (1 if key == pygame.K_UP else -1)
            self.speed = SPEEDS[min(max(index, 0), len(SPEEDS) - 1)]

    def _paint(self, picture: Array) -> None:
        pygame.display.set_caption(
            f"A3C [{'paused' if self.paused else f'{self.speed:g}x'}] {KEYS}"
        )
        window = pygame.display.get_surface()
        assert window
        image = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        area = image.get_rect().fit(window.get_rect())
        window.fill("black")
        window.blit(pygame.transform.scale(image, area.size), area)
        pygame.display.flip()
