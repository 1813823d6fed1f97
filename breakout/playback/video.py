"""Pictures to an MP4 or GIF file, at the game's true speed and one frame at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from breakout.games.spec import Array, Kind
from breakout.storage.files import PathLike, output_path, replacing

SUFFIXES = (".mp4", ".gif")
MAX_GIF_RATE = 50  # Browsers slow a faster one down, so pictures are left out instead.


def write_video(
    pictures: Iterator[Array], file: PathLike, rate: int = Kind.steps_per_second
) -> Path:
    """Encode every picture. Ctrl-C keeps what was recorded so far, as a playable file."""
    path = output_path(file, SUFFIXES)
    kind = path.suffix.lower()[1:]
    if kind == "gif" and rate > MAX_GIF_RATE:
        stride = -(-rate // MAX_GIF_RATE)
        pictures, rate = itertools.islice(pictures, 0, None, stride), round(rate / stride)
    first = next(pictures)
    palette = _palette(first) if kind == "gif" else None
    interruption = None
    # H.264 in yuv420p, with its index at the front, is what every browser plays.
    options = {} if palette else {"movflags": "+faststart"}
    with replacing(path) as partial, av.open(str(partial.absolute()), "w", kind, options) as out:
        if palette:
            stream = out.add_stream("gif", rate)
        else:
            stream = out.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = first.shape[:2]
        codec.pix_fmt = "pal8" if palette else "yuv420p"
        try:
            for picture in itertools.chain([first], pictures):
                out.mux(stream.encode(_frame(picture, palette)))
        except KeyboardInterrupt as error:
            interruption = error
        out.mux(stream.encode())
    if interruption:
        raise interruption
    return path


def _palette(first: Array) -> Image.Image:
    """The first picture's colours, and a coarse grid for any that come later.

    With one palette throughout, a GIF stores only the pixels that change.
    """
    common = Image.fromarray(first).quantize(128, Image.Quantize.MAXCOVERAGE).getpalette() or []
    grid = itertools.chain(*itertools.product((0, 64, 128, 192, 255), repeat=3))
    palette = Image.new("P", (1, 1))
    palette.putpalette([*common, *grid])
    return palette


def _frame(picture: Array, palette: Image.Image | None) -> av.VideoFrame:
    if palette is None:
        return av.VideoFrame.from_ndarray(picture, format="rgb24")
    indexed = Image.fromarray(picture).quantize(palette=palette, dither=Image.Dither.NONE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    argb = np.zeros((256, 4), np.uint8)  # The unused entries are transparent: "no change".
    argb[: len(colours)] = np.column_stack([np.full(len(colours), 255), colours])
    return av.VideoFrame.from_ndarray((np.asarray(indexed), argb), format="pal8")  # type: ignore[arg-type]
