"""An agent's game as a Gymnasium environment, for a loop of the user's own."""

from typing import Any, Protocol

import gymnasium
import numpy as np

from breakout.errors import InputError
from breakout.games.batch import Games, Limits, Step
from breakout.games.spec import Array, States, numbered_game
from breakout.storage.agent_spec import AgentSpec


class Player(Protocol):
    """What the environment tells its agent."""

    def reset(self, seed: np.random.Generator) -> None: ...
    def note_step(self, states: States, step: Step | None = None) -> None: ...


class AgentEnv(gymnasium.Env[Array, Any]):
    """Deals `eval`'s games in turn, and tells the agent of each reset and reward."""

    def __init__(
        self, agent: Player, spec: AgentSpec, dtype: Any, limits: Limits, render_mode: str | None
    ) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": spec.steps_per_second}
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be rgb_array or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self._agent, self._spec, self._limits = agent, spec, limits
        self._seed = self._number = 0
        self._batch: Games | None = None
        low, high = (0, 255) if dtype == "uint8" else (-np.inf, np.inf)
        self.observation_space = gymnasium.spaces.Box(low, high, spec.observation_shape, dtype)
        self.action_space = spec.actions.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._seed, self._number = seed, 0
        game_seed, random = numbered_game(self._seed, self._number)
        seeds, with_screen = np.array([game_seed]), bool(self.render_mode)
        self._batch = Games(self._spec.game, seeds, self._limits, with_screen)
        self._number += 1
        self._spec.check_fits(self._batch)
        self._agent.reset(random)
        self._agent.note_step(self._batch.states())
        return self._batch.observations[0].copy(), self._info(self._batch.states())

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._batch is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if not self.action_space.contains(action):
            raise InputError(f"The action must be in {self.action_space}, not {action!r}.")
        before = self._batch.observations
        step = self._batch.step(self._batch.actions.from_game(action)[None])
        self._agent.note_step(step.next_states, step)
        # The emulator has already begun the next game, so the last picture of this one stands.
        restarted = step.terminated[0] and self._spec.game.kind.restarts_itself
        seen = before if restarted else step.next_states["observations"]
        ended = bool(step.terminated[0]), bool(step.truncated[0])
        return (
            seen[0].copy(),
            float(step.rewards[0]),
            *ended,
            {"life_lost": bool(step.life_lost[0])} | self._info(step.next_states),
        )

    def _info(self, states: States) -> dict[str, Any]:
        if "action_mask" in states and isinstance(self.action_space, gymnasium.spaces.Discrete):
            return {"action_mask": states["action_mask"][0].astype(np.int8)}
        return {}

    def close(self) -> None:
        self._batch = None

    def render(self) -> Any:
        return self._batch.screen() if self._batch and self.render_mode else None
