"""Game names as people write them."""

import re

from breakout.errors import InputError, did_you_mean

TOY_GAMES = ("toy_match", "toy_recall")

_GYM_ID = re.compile(
    r"(?:ale/)?(?P<name>.*?)(?:deterministic|noframeskip)?(?:-v(?P<version>[045]))?", re.DOTALL
)
_STICKY_BY_VERSION = {"0": 0.25, "4": 0.0, "5": 0.25}


def resolve_game(written: str) -> tuple[str, float]:
    """The game's ROM id, and the sticky-action probability that the written name implies."""
    from ale_py import ALEInterface, roms  # noqa: PLC0415 - `--help` need not load the emulator.

    match = _GYM_ID.fullmatch(written.strip().lower())
    assert match  # Every part of the pattern is optional.
    known = [*roms.get_all_rom_ids(), *TOY_GAMES]
    game = {_letters(name): name for name in known}.get(_letters(match["name"]))
    if game is None:
        hint = did_you_mean(match["name"], known) or " Try breakout, pong or space_invaders."
        raise InputError(f"Unknown game {written!r}.{hint}")
    # Loading an unsupported ROM would end the process.
    if game not in TOY_GAMES and not ALEInterface.isSupportedROM(roms.get_rom_path(game)):
        raise InputError(f"{game} needs two players. Choose a single-player game.")
    return game, _STICKY_BY_VERSION.get(match["version"], 0.0)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
