"""Which kind plays a game, and the code that a user gives to make one."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any

from ale_py import roms

from breakout.errors import InputError
from breakout.games.atari import Atari
from breakout.games.environments import make_by_id
from breakout.games.gymnasium_games import Gymnasium
from breakout.games.names import TOY_GAMES, resolve_game
from breakout.games.spec import GameSpec, Kind
from breakout.games.textbook import Textbook
from breakout.games.toy import Toy

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Atari, Textbook, Toy, Gymnasium)}


def kind_of(game: str) -> type[Kind]:
    """What plays a resolved name, unless a preset has a kind of its own."""
    if game in TOY_GAMES:
        return Toy
    return Atari if game in roms.get_all_rom_ids() else Gymnasium


def with_sticky(spec: GameSpec, sticky: float | None) -> GameSpec:
    if sticky and "sticky" not in spec.kind.options:
        raise InputError("Only Atari games have sticky actions. Leave out --sticky.")
    return spec if sticky is None else dataclasses.replace(spec, sticky=sticky)


def with_user_game(spec: GameSpec, game: str | Callable[..., Any] | None) -> GameSpec:
    """The spec, able to make its environment by the name or function that the user gave."""
    name = resolve_game(game)[0] if isinstance(game, str) else None
    if game is None or (spec.kind is not Gymnasium and name == spec.game):
        return spec
    if spec.kind is not Gymnasium or (name and kind_of(name) is not Gymnasium):
        raise InputError(f"This agent plays {spec.game}, and cannot play {name or 'that game'}.")
    make = game if callable(game) else functools.partial(make_by_id, str(name), os.getcwd())
    return dataclasses.replace(spec, make=make)
