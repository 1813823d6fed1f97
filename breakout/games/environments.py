"""Makes Gymnasium environments. Only a name or function that the user gives may run their code."""

import inspect
import random
import sys
import weakref
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from breakout.errors import InputError, UnnamedCodeError, describe
from breakout.games.names import suggest_game
from breakout.games.spec import STACK_SHAPE, GameSpec, is_single_picture, picture_axes, shrink
from breakout.threads import sign_of_life

Env = gymnasium.Env[Any, Any]
OLD_INTERFACE = (
    "is written to the old Gym interface. In Gymnasium's, reset takes seed and options and returns "
    "(observation, info), and step returns (observation, reward, terminated, truncated, info)."
)
# For each game of which only one copy can be open, whoever took that last.
_HOLDERS = weakref.WeakValueDictionary[str, "Copies"]()


class Copies:
    """Open environments of one game. They are closed when nothing holds this any more."""

    def __init__(self, spec: GameSpec, with_screen: bool) -> None:
        self._spec, self._with_screen, self._envs = spec, with_screen, list[Env]()
        self.close = weakref.finalize(self, _close, self._envs)

    def were_taken(self) -> bool:
        return not self._envs

    def take(self, count: int) -> list[Env]:
        spec = self._spec
        if spec.one_copy and (holder := _HOLDERS.get(spec.game)) is not self:
            if holder and (holder._spec.make, holder._spec, holder._with_screen) == (
                spec.make,
                spec,
                self._with_screen,
            ):
                self._envs += holder._envs  # It is handed over, since opening may be slow.
                holder._envs.clear()
            elif holder:
                _close(holder._envs)
            _HOLDERS[spec.game] = self
        while len(self._envs) < count:
            sign_of_life()
            self._envs.append(make_environment(spec, self._with_screen))
        if len({id(env.unwrapped) for env in self._envs}) < count:
            raise InputError(f"{spec.game} must make a new environment at each call.")
        return self._envs[:count]


class GlobalGenerators:
    """Inside it, Python's and NumPy's global generators have a state that these seeds began.

    Many environments draw from those. The caller's own state is put back.
    """

    def __init__(self, seeds: list[int]) -> None:
        self._python = random.Random(str(seeds)).getstate()
        self._numpy: np.random.BitGenerator = np.random.MT19937(seeds)

    def __enter__(self, *error: object) -> None:
        theirs = random.getstate(), np.random.mtrand.get_bit_generator()
        random.setstate(self._python)
        np.random.mtrand.set_bit_generator(self._numpy)
        self._python, self._numpy = theirs

    __exit__ = __enter__  # Both swap.


def _close(envs: list[Env]) -> None:
    while envs:
        envs.pop().close()


def make_environment(spec: GameSpec, with_screen: bool = False) -> Env:
    """An environment whose observations are a picture or a vector."""
    env = _make(spec)
    if with_screen and not env.render_mode and "rgb_array" in env.metadata.get("render_modes", ()):
        env = _again_with_screen(spec, env)
    seen, has_choices = env.observation_space, not isinstance(env.action_space, spaces.Box)
    in_observation = isinstance(seen, spaces.Dict) and "action_mask" in seen.spaces
    if has_choices and (in_observation or env.has_wrapper_attr("action_masks")):
        env = _MaskInInfo(env, in_observation)
    if isinstance(seen, spaces.Box):
        if picture_axes(seen.shape):
            env = _own_pictures(env, seen, shrink if spec.shrinks_pictures else np.asarray)
        if spec.stacks_pictures and is_single_picture(seen.shape):  # One shows no motion.
            return gymnasium.wrappers.FrameStackObservation(env, STACK_SHAPE[0])
        return env
    if part := _unfit_part(seen):
        raise InputError(
            f"{spec.game}'s observations hold a {part}, which cannot be made a vector. "
            "Wrap it so that it gives one picture, or numbers alone."
        )
    return gymnasium.wrappers.FlattenObservation(env)


class _MaskInInfo(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Finds the action mask where RLlib or Stable-Baselines3 would, if `info` has none."""

    def __init__(self, env: Env, in_observation: bool) -> None:
        super().__init__(env)
        self._in_observation = in_observation

    def reset(self, **options: Any) -> Any:
        seen, info = self.env.reset(**options)
        return seen, self._with_mask(seen, info)

    def step(self, action: Any) -> Any:
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward, terminated, truncated, self._with_mask(seen, info)

    def _with_mask(self, seen: Any, info: dict[str, Any] | None) -> dict[str, Any]:
        mask = (
            seen["action_mask"] if self._in_observation else self.get_wrapper_attr("action_masks")()
        )
        if isinstance(self.action_space, spaces.MultiBinary):  # There, 1 allows and never forces.
            mask = np.asarray(mask, bool)
        return {"action_mask": mask} | (info or {})


def _own_pictures(env: Env, seen: spaces.Box, resize: Callable[[Any], Any]) -> Env:
    """Copies, since an environment may redraw one array, and a stack would then be all alike."""
    example = resize(np.zeros(seen.shape, seen.dtype))
    space = spaces.Box(resize(seen.low), resize(seen.high), dtype=example.dtype)
    return gymnasium.wrappers.TransformObservation(
        env, lambda picture: np.array(resize(np.asarray(picture, seen.dtype))), space
    )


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
    by_id = spec.make is None or getattr(spec.make, "func", None) is make_by_id
    takes = inspect.signature(type(env.unwrapped) if by_id else spec.make).parameters  # type: ignore[arg-type]
    if any(x.name == "render_mode" or x.kind is x.VAR_KEYWORD for x in takes.values()):
        env.close()
        return _make(spec, render_mode="rgb_array")
    env.unwrapped.render_mode = "rgb_array"
    return env


def _unfit_part(space: gymnasium.Space[Any]) -> str | None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return next(filter(None, map(_unfit_part, parts)), None)
    if isinstance(space, spaces.Box):
        return f"picture of {space.shape} beside other parts" if picture_axes(space.shape) else None
    countable = isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
    return None if countable else f"{type(space).__name__} space"
