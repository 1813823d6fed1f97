"""Makes Gymnasium environments. Only a name or function that the user gives may run their code."""

import inspect
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import gymnasium
from gymnasium import spaces

from breakout.errors import InputError, UnnamedCodeError, describe
from breakout.games.names import suggest_game
from breakout.games.spec import STACK_SHAPE, GameSpec, is_single_picture, picture_axes

Env = gymnasium.Env[Any, Any]
OLD_INTERFACE = (
    "is written to the old Gym interface. In Gymnasium's, reset takes seed and options and returns "
    "(observation, info), and step returns (observation, reward, terminated, truncated, info)."
)


def make_environment(spec: GameSpec, with_screen: bool = False) -> Env:
    """An environment whose observations are a picture or a vector."""
    env = _make(spec)
    if with_screen and not env.render_mode and "rgb_array" in env.metadata.get("render_modes", ()):
        env = _again_with_screen(spec, env)
    seen = env.observation_space
    if isinstance(seen, spaces.Box):
        if spec.stacks_pictures and is_single_picture(seen.shape):  # One shows no motion.
            return gymnasium.wrappers.FrameStackObservation(env, STACK_SHAPE[0])
        return env
    if part := _unfit_part(seen):
        raise InputError(
            f"{spec.game}'s observations hold a {part}, which cannot be made a vector. "
            "Wrap it so that it gives one picture, or numbers alone."
        )
    return gymnasium.wrappers.FlattenObservation(env)


def make_by_id(game: str, folder: str | None, /, **options: Any) -> Env:
    module, _, name = game.rpartition(":")
    if module and folder and folder not in sys.path:
        sys.path.append(folder)  # Where the command was typed, as for `python -m`.
    try:
        return gymnasium.make(game, disable_env_checker=True, **options)
    except gymnasium.error.UnregisteredEnv as error:
        if module:
            raise InputError(
                f"{module} was imported, but registers no {name}. Does it call gymnasium.register?"
            ) from error
        hint = f"{suggest_game(game)} For your own, use --game MODULE:ID."
        raise InputError(f"Unknown game {game!r}.{hint}") from error
    except gymnasium.error.DependencyNotInstalled as error:
        for extra in ("box2d", "mujoco"):
            if extra in str(error):
                command = f'python -m pip install "gymnasium[{extra}]"'
                raise InputError(f"{game} needs {extra}. Run: {command}") from error
        raise


def _make(spec: GameSpec, **options: Any) -> Env:
    make = spec.make or _maker_of_stored(spec.game)
    try:
        env = make(**spec.env_kwargs, **options)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot make {spec.game}: {describe(error)}") from error
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        hint = f" That {OLD_INTERFACE}" if kind.startswith("gym.") else ""
        raise InputError(f"{spec.game} must make one gymnasium.Env, and makes a {kind}.{hint}")
    return env


def _maker_of_stored(game: str) -> Callable[..., Env]:
    """Refuses a game that only importing a module, or calling a function, could make."""
    if game in gymnasium.registry:
        return lambda **options: make_by_id(game, None, **options)
    if game.startswith("<"):
        cause = f"The Python function {game} made this game. Pass it as game=, or register it"
        raise UnnamedCodeError(cause, "game", "MODULE:ID")
    if ":" in game:
        raise UnnamedCodeError(f"The game {game} imports a module", "game", game)
    raise UnnamedCodeError(f"{game} is not registered", "game", f"MODULE:{game}")


def _again_with_screen(spec: GameSpec, env: Env) -> Env:
    """Many environments prepare to draw as they are made, so they must be told then."""
    registered = gymnasium.registry.get(getattr(env.unwrapped.spec, "id", ""))
    maker = spec.make if spec.make and not registered else type(env.unwrapped).__init__
    takes = inspect.signature(maker).parameters
    if maker is object.__init__ or not any(
        x.name == "render_mode" or x.kind is x.VAR_KEYWORD for x in takes.values()
    ):
        env.unwrapped.render_mode = "rgb_array"
        return env
    env.close()
    if not registered:
        return _make(spec, render_mode="rgb_array")
    # This reaches a `gymnasium.make` inside the user's own function too.
    with mock.patch.dict(registered.kwargs, render_mode="rgb_array"):
        return _make(spec)


def _unfit_part(space: gymnasium.Space[Any]) -> str | None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return next(filter(None, map(_unfit_part, parts)), None)
    if isinstance(space, spaces.Box):
        return f"picture of {space.shape} beside other parts" if picture_axes(space.shape) else None
    countable = isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
    return None if countable else f"{type(space).__name__} space"
