"""Makes Gymnasium environments. Only a name or function that the user gives may run their code."""

import sys
from typing import Any

import gymnasium
from gymnasium import spaces

from breakout.errors import InputError, UnnamedCodeError, describe
from breakout.games.names import suggest_game
from breakout.games.spec import GameSpec, picture_axes

Env = gymnasium.Env[Any, Any]


def _check_code_is_named(spec: GameSpec) -> None:
    """Refuse a game that only importing a module, or calling a function, could make."""
    if spec.make or spec.game in gymnasium.registry:
        return
    if spec.game.startswith("<"):
        cause = f"The Python function {spec.game} made this game. Pass it as game=, or register it"
        raise UnnamedCodeError(cause, "game", "MODULE:ID")
    if ":" in spec.game:
        raise UnnamedCodeError(f"The game {spec.game} imports a module", "game", spec.game)
    raise UnnamedCodeError(f"{spec.game} is not registered", "game", f"MODULE:{spec.game}")


def make_environment(spec: GameSpec) -> Env:
    """An environment with discrete actions, whose observations are a picture or a vector."""
    _check_code_is_named(spec)
    try:
        env = spec.make() if spec.make else make_by_id(spec.game, None)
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


def make_by_id(game: str, folder: str | None) -> Env:
    if ":" in game and folder and folder not in sys.path:
        sys.path.append(folder)  # Where the command was typed, as for `python -m`.
    try:
        return gymnasium.make(game, disable_env_checker=True)
    except gymnasium.error.NameNotFound as error:
        hint = "" if ":" in game else " For your own, use --game MODULE:ID."
        raise InputError(f"Unknown game {game!r}.{suggest_game(game)}{hint}") from error
