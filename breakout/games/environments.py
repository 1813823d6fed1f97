"""Makes Gymnasium environments. Only a name or function that the user gives may run their code."""

import dataclasses
import functools
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium import spaces

from breakout.errors import InputError, UnnamedCodeError, describe
from breakout.game_names import pipeline_of, resolve_game, suggest_game
from breakout.games.spec import GameSpec, picture_axes

Env = gymnasium.Env[Any, Any]
GivenGame = str | Callable[[], Env]  # As `--game` or `game=` gives it.


def name_game(game: GivenGame | None) -> str | None:
    """The name under which a run records its game."""
    if isinstance(game, gymnasium.Env):
        raise InputError("game must be an id, or a function that makes an environment each call.")
    if callable(game):
        return "<{}>".format(re.sub(r"\W", "", getattr(game, "__name__", "")) or "function")
    return game


def allow(spec: GameSpec, given: GivenGame | None) -> GameSpec:
    """The spec, able to make its environment in the way that the user has given."""
    name = given if given is None or callable(given) else resolve_game(str(name_game(given)))[0]
    if name is None or (spec.pipeline != "gymnasium" and name == spec.game):
        return spec
    if spec.pipeline != "gymnasium" or (isinstance(name, str) and pipeline_of(name) != "gymnasium"):
        raise InputError(f"This agent plays {spec.game}, and cannot play {name_game(given)}.")
    make = name if callable(name) else functools.partial(_make_by_id, name, os.getcwd())
    return dataclasses.replace(spec, make=make)


def check_allowed(spec: GameSpec) -> None:
    """Refuse a game that only importing a module, or calling a function, could make."""
    if spec.pipeline != "gymnasium" or spec.make or spec.game in gymnasium.registry:
        return
    if spec.game.startswith("<"):
        cause = f"The Python function {spec.game} made this game. Pass it as game=, or register it"
        raise UnnamedCodeError(cause, "game", "MODULE:ID")
    if ":" in spec.game:
        raise UnnamedCodeError(f"The game {spec.game} imports a module", "game", spec.game)
    raise UnnamedCodeError(f"{spec.game} is not registered", "game", f"MODULE:{spec.game}")


def make_environment(spec: GameSpec) -> Env:
    """An environment with discrete actions, whose observations are a picture or a vector."""
    check_allowed(spec)
    try:
        env = spec.make() if spec.make else _make_by_id(spec.game, None)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot make {spec.game}: {describe(error)}") from error
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        raise InputError(f"{spec.game} must make one gymnasium.Env, and makes a {kind}.")
    actions, seen = env.action_space, env.observation_space
    if not isinstance(actions, spaces.Discrete):
        kind = "continuous" if isinstance(actions, spaces.Box) else type(actions).__name__
        raise InputError(
            f"{spec.game} has {kind} actions, {actions}. Only Discrete ones work here."
        )
    if isinstance(seen, spaces.Box):
        return env
    if part := _unfit_part(seen):
        raise InputError(
            f"{spec.game}'s observations hold a {part}, which cannot be made a vector. "
            "Wrap it so that it gives one picture, or numbers alone."
        )
    return gymnasium.wrappers.FlattenObservation(env)


def _unfit_part(space: gymnasium.Space[Any]) -> str | None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return next(filter(None, map(_unfit_part, parts)), None)
    if isinstance(space, spaces.Box):
        return f"picture of {space.shape} beside other parts" if picture_axes(space.shape) else None
    countable = isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
    return None if countable else f"{type(space).__name__} space"


def _make_by_id(game: str, folder: str | None) -> Env:
    if ":" in game and folder and folder not in sys.path:
        sys.path.append(folder)  # Where the command was typed, as for `python -m`.
    try:
        return gymnasium.make(game, disable_env_checker=True)
    except gymnasium.error.NameNotFound as error:
        hint = "" if ":" in game else " For your own, use --game MODULE:ID."
        raise InputError(f"Unknown game {game!r}.{suggest_game(game)}{hint}") from error
