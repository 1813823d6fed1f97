"""Game names as people write them."""

import re

import gymnasium
from ale_py import ALEInterface, roms

from breakout.errors import InputError, did_you_mean

TOY_GAMES = ("toy_match", "toy_recall")

_ATARI_ID = re.compile(
    r"(?:ale_py:)?(?P<ale>ale/)?(?P<name>.*?)(?P<ram>-ram)?(?:deterministic|noframeskip)?"
    r"(?:-v(?P<version>\d+))?",
    re.DOTALL,
)
_STICKY_BY_VERSION = {None: 0.0, "0": 0.25, "3": 0.0, "4": 0.0, "5": 0.25}
# An id with a version, one with its module, or the <name> of a Python function that made it.
_GYMNASIUM_ID = re.compile(r"[\w/.-]+-v\d+|[\w.]+:[\w/.-]+|<[\w.]+>")


def resolve_game(written: str) -> tuple[str, float]:
    """The game's ROM id or Gymnasium id, and the sticky-action probability that its name implies.

    Imports no module that the name holds, so that it is safe for names from files.
    """
    written = written.strip()
    if written in gymnasium.registry and "ale_py" not in str(gymnasium.spec(written).entry_point):
        return written, 0.0  # Even if an Atari game has that name too.
    match = _ATARI_ID.fullmatch(written.lower())
    assert match  # Every part of the pattern is optional.
    known = {_letters(name): name for name in (*roms.get_all_rom_ids(), *TOY_GAMES)}
    game = None if ":" in match["name"] else known.get(_letters(match["name"]))
    if game and match["ram"]:
        raise InputError(
            f"{written} means RAM observations, and Atari agents here learn from the screen. "
            f"Use --game {game}."
        )
    if game and match["version"] in _STICKY_BY_VERSION:
        # Loading an unsupported ROM would end the process.
        if game not in TOY_GAMES and not ALEInterface.isSupportedROM(roms.get_rom_path(game)):
            raise InputError(f"{game} needs two players. Choose a single-player game.")
        return game, _STICKY_BY_VERSION[match["version"]]

    # In order of version, so that a name without one means the newest.
    specs = sorted(gymnasium.registry.values(), key=lambda spec: spec.version or 0)
    ids = {
        name.lower(): spec.id
        for spec in specs
        if "ale_py" not in str(spec.entry_point)
        for name in (spec.id, re.sub(r"-v\d+$", "", spec.id))
    }
    if written.lower() in ids:
        return ids[written.lower()], 0.0
    if game:
        raise InputError(f"There is no {written}. Use {game}, or {game}-v5 for sticky actions.")
    if _GYMNASIUM_ID.fullmatch(written) and not match["ale"] and "ale_py:" not in written:
        return written, 0.0  # Its module may register it later.
    raise InputError(f"Unknown game {written!r}.{suggest_game(written)}")


def suggest_game(written: str) -> str:
    match = _ATARI_ID.fullmatch(written.lower())
    assert match
    others = [key for key, s in gymnasium.registry.items() if "ale_py" not in str(s.entry_point)]
    return (
        did_you_mean(match["name"], [*roms.get_all_rom_ids(), *TOY_GAMES], cutoff=0.8)
        or did_you_mean(written, others)
        or " Try breakout, pong or CartPole-v1."
    )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
