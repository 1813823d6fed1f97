"""Draws the game, and beside it what the agent sees and thinks."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from breakout.games.spec import CROPPED_ROWS, FRAME_SIZE, UNCROPPED_HEIGHT, Array
from breakout.storage.agent_spec import AgentSpec

GAME_WIDTH, HEIGHT, WIDTH = 320, 420, 640
LEFT, RIGHT = GAME_WIDTH + 16, WIDTH - 16
VALUE_HISTORY = 150  # Steps: ten seconds of Atari.
MAX_NUMBERS = 10  # Of a vector, these are shown.
MAX_BARS = 18

BACKGROUND, TRACK, DIM, TEXT = "#14171c", "#262b33", "#9aa4b2", "#f0f2f5"
BLUE, ORANGE = "#4c9be8", "#f5a742"
HEAT = (80, 255, 255)


class Bars(NamedTuple):
    title: str
    names: tuple[str, ...]
    lengths: Array  # From 0 to 1.
    played: int | None


class Moment(NamedTuple):
    screen: Array  # (210, 160, 3)
    frame: Array  # (84, 84), the newest that the network sees; or a vector
    policy: Bars
    values: list[float]  # The critic's, oldest first.
    score: float
    heat: Array | None  # (84, 84) saliency from 0 to 1


def draw(moment: Moment, spec: AgentSpec, plain: bool) -> Array:
    game = Image.fromarray(moment.screen)
    atari = spec.game.kind.stacks_frames
    if atari:
        game = game.resize((GAME_WIDTH, HEIGHT), Image.Resampling.NEAREST)
    if moment.heat is not None:
        game.paste(HEAT, mask=_heat_mask(moment.heat, spec.game.crop, game.size))
    if not atari:  # Of any size. Alone it keeps its shape, in the even sides that H.264 needs.
        alone = (2 * round(HEIGHT * game.width / game.height / 2), HEIGHT)
        game = ImageOps.pad(game, alone if plain else (GAME_WIDTH, HEIGHT), color=BACKGROUND)
    if plain:
        return np.asarray(game)

    picture = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    picture.paste(game)
    pen = ImageDraw.Draw(picture)
    _write(pen, LEFT, 10, "What the network sees")
    if moment.frame.ndim == 1:
        for row, number in enumerate(moment.frame[:MAX_NUMBERS]):
            _write(pen, LEFT, 30 + 16 * row, f"{number:+.3g}", TEXT)
    else:
        seen = Image.fromarray(moment.frame)
        picture.paste(seen.resize((2 * FRAME_SIZE,) * 2, Image.Resampling.NEAREST), (LEFT, 30))
    _write(pen, LEFT + 184, 10, "Score")
    _write(
        pen,
        LEFT + 184,
        28,
        f"{moment.score:.3g}" if abs(moment.score) < 100 else f"{moment.score:.0f}",
        TEXT,
        size=30,
    )
    _draw_policy(pen, moment.policy)
    if spec.has_critic:
        _draw_values(pen, moment.values)
    else:
        _write(pen, LEFT, 330, "This file has no critic")
    return np.asarray(picture)


def _draw_policy(pen: ImageDraw.ImageDraw, policy: Bars) -> None:
    _write(pen, LEFT, 206, policy.title)
    names = policy.names[:MAX_BARS]
    columns = 1 if len(names) <= 6 else 2
    rows = -(-len(names) // columns)
    width, height = (RIGHT - LEFT) // columns, min(24, 100 / rows)
    size, label_width = (12, 72) if columns == 1 else (9, 76)
    for action, (name, probability) in enumerate(zip(names, policy.lengths, strict=False)):
        x, y = LEFT + action // rows * width, 226 + int(action % rows * height)
        start, length = x + label_width, width - label_width - 34
        _write(pen, x, y, name, TEXT, size)
        pen.rectangle((start, y + 2, start + length, y + size + 1), TRACK)
        colour = ORANGE if action == policy.played else BLUE
        pen.rectangle((start, y + 2, start + round(length * probability), y + size + 1), colour)
        _write(pen, start + length + 4, y, f"{probability:.0%}", DIM, size)


def _draw_values(pen: ImageDraw.ImageDraw, values: list[float]) -> None:
    _write(pen, LEFT, 330, f"Critic's value, last {VALUE_HISTORY} steps: {values[-1]:.2f}")
    top, bottom, left = 350, HEIGHT - 10, LEFT + 28
    low, high = min(0, int(np.floor(min(values)))), max(1, int(np.ceil(max(values))))
    pen.rectangle((left, top, RIGHT, bottom), TRACK)
    _write(pen, LEFT, top - 2, str(high), size=11)
    _write(pen, LEFT, bottom - 12, str(low), size=11)
    xs = np.linspace(left, RIGHT, VALUE_HISTORY)[-len(values) :]
    ys = np.interp(values, (low, high), (bottom, top))
    pen.line(list(zip(xs, ys, strict=True)), BLUE, width=2)


def _heat_mask(heat: Array, cropped: bool, size: tuple[int, int]) -> Image.Image:
    if cropped:
        heat = np.pad(heat, ((CROPPED_ROWS.start, UNCROPPED_HEIGHT - CROPPED_ROWS.stop), (0, 0)))
    mask = Image.fromarray((heat * 170).astype(np.uint8))
    return mask.resize(size, Image.Resampling.BILINEAR)


def _write(
    pen: ImageDraw.ImageDraw, x: int, y: int, text: str, colour: str = DIM, size: int = 13
) -> None:
    pen.text((x, y), text, colour, _font(size))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
