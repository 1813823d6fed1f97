"""Any Gymnasium environment."""

import contextlib
import itertools
import math
import re
import traceback
from collections.abc import Iterator, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from breakout.errors import InputError, RunError, describe
from breakout.games.actions import actions_of
from breakout.games.environments import OLD_INTERFACE, Copies, GlobalGenerators
from breakout.games.spec import Array, GameSpec, Kind, Outcome, States, derive_seeds, picture_axes
from breakout.threads import sign_of_life

_OLD_INTERFACE_ERRORS = re.compile(r"values to unpack|keyword argument '(seed|options)'")
TRIAL_STEPS = 50


class Gymnasium(Kind):
    name = "gymnasium"
    start_rule = "the environment's own"
    options = ("env_kwargs", "one_copy")
    # The rewards' sizes may be the task, and a vector may need more digits than bfloat16 has.
    defaults = MappingProxyType({"steps": 1_000_000, "reward_clip": False, "bfloat16": False})
    # The network is small beside a step in Python, so it pays to learn more from each step.
    fast_defaults = MappingProxyType(
        {
            "threads": 1,  # An environment holds the GIL, so more would add only staleness.
            "t_max": 60,
            "epochs": 8,
            "standardise_advantages": True,
            "discount": 0.997,  # A lander hovers for ever if landing lies beyond its horizon.
            "gae_lambda": 0.97,
            "schedule": "linear",
            "entropy_weight": 0.003,
            "averaging": 0.0,  # Over so few rollouts, an average lags too far behind.
            "initializer": "orthogonal",
        }
    )
    stacks_frames = restarts_itself = False
    scales_rewards = holds_the_gil = has_masks = may_never_end = True
    steps_between_evaluations = 0

    @classmethod
    def check_can_open(cls, spec: GameSpec) -> None:
        with contextlib.closing(cls(spec, np.zeros(1), with_screen=False)) as game:
            game._try(steps=1)

    @classmethod
    def why_one_copy(cls, spec: GameSpec) -> str | None:
        """Plays one seed alone, twice, and then with another copy playing between its steps."""
        with contextlib.closing(cls(spec, np.zeros(1), with_screen=False)) as first:
            alone, again = first._try(TRIAL_STEPS), first._try(TRIAL_STEPS)
            try:
                with contextlib.closing(cls(spec, np.ones(1), with_screen=False)) as second:
                    in_company = first._try(TRIAL_STEPS, second)
            except (InputError, RunError) as error:
                return f"A second copy of the game fails: {str(error).rstrip('.')}."
        # A game that does not even repeat itself tells nothing.
        return (
            "A second copy of the game disturbs the first."
            if alone == again != in_company
            else None
        )

    @classmethod
    def separately(cls, spec: GameSpec, seeds: Array, spent: Kind | None) -> Kind:
        if not isinstance(spent, cls):
            return cls(spec, seeds, with_screen=False)
        spent._deal(seeds)
        return spent

    def __init__(self, spec: GameSpec, seeds: Array, with_screen: bool) -> None:
        self._name, self._copies = spec.played_as or spec.game, Copies(spec, with_screen)
        with GlobalGenerators([int(seeds[0])]):
            (first,) = self._copies.take(1)
        self.close = self._copies.close
        self._renders = with_screen and first.render_mode == "rgb_array"
        if self._renders and not spec.one_copy:
            self.close.detach()  # One that has drawn would close pygame, and our window with it.
        self.steps_per_second = round(first.metadata.get("render_fps") or self.steps_per_second)
        self.time_limit = first.spec.max_episode_steps if first.spec else None

        if (actions := actions_of(first.action_space, spec.stretches_controls)) is None:
            raise InputError(
                f"{self._name} has {type(first.action_space).__name__} actions. Wrap it so that "
                "they are Discrete, MultiDiscrete, MultiBinary or a Box."
            )
        self.actions, self._unmasked, seen = actions, actions.mask(), first.observation_space
        self._shape = seen.shape or (1,)
        is_picture = seen.dtype == np.uint8 and picture_axes(self._shape)
        self._dtype = np.uint8 if is_picture else np.float32
        self._deal(seeds)

    def _deal(self, seeds: Array) -> None:
        self._seeds, self._generators = seeds, GlobalGenerators([int(seed) for seed in seeds])
        with self._generators:
            self._envs = self._copies.take(len(seeds))
        self.observations = np.zeros((len(seeds), *self._shape), self._dtype)
        self._masks = [self._unmasked] * len(seeds)
        self._reset({index: int(seed) for index, seed in enumerate(seeds)})

    def states(self) -> States:
        if self._unmasked is None:
            return super().states()
        return super().states() | {"action_mask": np.array(self._masks)}

    def advance(self, actions: Array) -> Outcome:
        with self._naming_faults("step"):
            chosen = zip(self._envs, map(self.actions.for_game, actions), strict=True)
            steps = [env.step(action) for env, action in chosen]
            seen, rewards, over, truncated, infos = zip(*steps, strict=True)
            self.observations, self._masks = self._stack(seen), list(map(self._mask, infos))
            points = self._finite(np.array([self._number(x) for x in rewards]), "a reward")
            game_over, cut_off = np.array(over, bool), np.array(truncated, bool)
        return Outcome(actions, points, np.zeros_like(game_over), game_over, cut_off)

    def were_taken(self) -> bool:
        return self._copies.were_taken()

    def restart(self, which: Array) -> None:
        if self.were_taken():
            self._deal(derive_seeds(1, int(self._seeds[0])))
        else:
            self._reset(dict.fromkeys(np.flatnonzero(which).tolist()))

    def keep(self, which: Array) -> None:
        super().keep(which)
        self._envs = list(itertools.compress(self._envs, which))
        self._masks = list(itertools.compress(self._masks, which))

    def screen(self) -> Array:
        if not self._renders:
            return np.zeros((210, 160, 3), np.uint8)
        with self._naming_faults("render"):
            picture = np.atleast_3d(np.asarray(self._envs[0].render()))
            if picture.dtype.kind in "fb" and picture.max() <= 1:
                picture = np.rint(255 * picture)
            return np.broadcast_to(picture[..., :3], (*picture.shape[:2], 3)).astype(np.uint8)

    def _try(self, steps: int, other: "Gymnasium | None" = None) -> list[Any]:
        """What random play sees and is paid, from the start of the first game."""
        self._deal(self._seeds)
        random, others_random, record = np.random.default_rng(0), np.random.default_rng(1), []
        for _ in range(steps):
            if other:
                other._step_at_random(others_random)
            record.append((self._step_at_random(random), hash(self.observations.tobytes())))
        return record

    def _step_at_random(self, random: np.random.Generator) -> float:
        sign_of_life()
        outcome = self.advance(self.actions.at_random(1, random, self.states().get("action_mask")))
        if (ended := outcome.game_over | outcome.truncated).any():
            self.restart(ended)
        return float(outcome.rewards[0])

    def _reset(self, seeds: dict[int, int | None]) -> None:
        with self._naming_faults("reset"):
            starts = [self._envs[index].reset(seed=seed) for index, seed in seeds.items()]
            if not all(isinstance(start, tuple) and len(start) == 2 for start in starts):
                raise InputError(f"{self._name} {OLD_INTERFACE}")
            self.observations = self.observations.copy()
            self.observations[list(seeds)] = self._stack([seen for seen, _ in starts])
            for index, (_, info) in zip(seeds, starts, strict=True):
                self._masks[index] = self._mask(info)

    def _mask(self, info: dict[str, Any] | None) -> Array | None:
        given = (info or {}).get("action_mask")
        return self._unmasked if given is None else self.actions.mask(given)

    def _stack(self, observations: Sequence[Any]) -> Array:
        stacked = np.array(observations, self._dtype)
        if stacked[0].size != math.prod(self._shape):
            raise RunError(
                f"{self._name} declares observations of {self._shape}, and gave {stacked[0].shape}."
            )
        return self._finite(stacked.reshape(-1, *self._shape), "an observation")

    def _number(self, reward: Any) -> float:
        """A plain number, or an array of one."""
        try:
            return float(reward if isinstance(reward, int | float) else np.asarray(reward).item())
        except (TypeError, ValueError) as error:
            raise RunError(f"{self._name} gave the reward {reward!r}, not one number.") from error

    def _finite(self, array: Array, what: str) -> Array:
        if not np.isfinite(array).all():
            raise RunError(f"{self._name} gave {what} that is NaN or infinite.")
        return array

    @contextlib.contextmanager
    def _naming_faults(self, method: str) -> Iterator[None]:
        try:
            with self._generators:
                yield
        except (InputError, RunError):
            raise
        except Exception as error:
            cause = describe(error)
            # Whoever takes the result apart first meets the old interface: a wrapper, or we.
            if _OLD_INTERFACE_ERRORS.search(cause) and _raised_outside_the_environment(error):
                raise InputError(f"{self._name} {OLD_INTERFACE}") from error
            raise RunError(f"{self._name} failed in {method}: {cause}") from error


def _raised_outside_the_environment(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    module = frame.f_globals["__name__"]
    return bool(module == __name__ or module.startswith(("gymnasium.core", "gymnasium.wrappers")))
