"""Which kind plays a game, and the code that a user gives to make one."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any

from ale_py import roms

from breakout.errors import InputError, name_of
from breakout.games.atari import Atari
from breakout.games.environments import make_by_id
from breakout.games.gymnasium_games import Gymnasium
from breakout.games.names import TOY_GAMES, resolve_game
from breakout.games.spec import GameSpec, Kind
from breakout.games.textbook import Textbook
from breakout.games.toy import Toy
from breakout.threads import STALL_SECONDS, Team

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Atari, Textbook, Toy, Gymnasium)}


def kind_of(game: str) -> type[Kind]:
    """What plays a resolved name, unless a preset has a kind of its own."""
    if game in TOY_GAMES:
        return Toy
    return Atari if game in roms.get_all_rom_ids() else Gymnasium


def with_options(
    spec: GameSpec, sticky: float | None, env_kwargs: dict[str, Any] | None
) -> GameSpec:
    """The same game, played under other options than it was trained with."""
    if sticky and "sticky" not in spec.kind.options:
        raise InputError("Only Atari games have sticky actions. Leave out --sticky.")
    if env_kwargs and "env_kwargs" not in spec.kind.options:
        raise InputError(f"This agent's {spec.game} takes no env_kwargs. Leave them out.")
    sticky = spec.sticky if sticky is None else sticky
    return dataclasses.replace(spec, sticky=sticky, env_kwargs=spec.env_kwargs | (env_kwargs or {}))


def check_playable(spec: GameSpec, stall_seconds: float = STALL_SECONDS) -> str | None:
    """Returns why only one copy can be open, if that is so and `spec` does not yet say it."""

    def check() -> str | None:
        spec.kind.check_can_open(spec)
        return None if spec.one_copy else spec.kind.why_one_copy(spec)

    return Team(stall_seconds).run("Starting the game", check)  # A user's environment may hang.


def with_user_game(spec: GameSpec, game: str | Callable[..., Any] | None) -> GameSpec:
    """The spec, able to make its environment by the name or function that the user gave."""
    name = resolve_game(game)[0] if isinstance(game, str) else None
    if game is None or (spec.kind is not Gymnasium and name == spec.game):
        return spec
    if spec.kind is not Gymnasium or (name and kind_of(name) is not Gymnasium):
        raise InputError(f"This agent plays {spec.game}, and cannot play {name or 'that game'}.")
    make = game if callable(game) else functools.partial(make_by_id, str(name), os.getcwd())
    return dataclasses.replace(spec, make=make, played_as=name or name_of(game))
