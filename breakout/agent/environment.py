"""An agent's game as a Gymnasium environment, for a loop of the user's own."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from breakout.errors import InputError
from breakout.games.batch import Games, Limits
from breakout.games.numbered import numbered_game
from breakout.games.spec import Array, GameSpec

if TYPE_CHECKING:
    from breakout.agent.agent import Agent


class AgentEnv(gymnasium.Env[Array, Any]):
    """Deals `eval`'s games in turn, and tells the agent of each reset and reward."""

    def __init__(
        self, agent: "Agent", game: GameSpec, limits: Limits, render_mode: str | None
    ) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": agent.spec.steps_per_second}
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be rgb_array or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self._agent, self._game, self._limits = agent, game, limits
        self._seed = self._number = 0
        self._batch: Games | None = None
        self._first_action, dtype = agent.spec.first_action, agent.model.inputs[0].dtype
        low, high = (0, 255) if dtype == "uint8" else (-np.inf, np.inf)
        self.observation_space = gymnasium.spaces.Box(
            low, high, agent.spec.observation_shape, dtype
        )
        self.action_space = gymnasium.spaces.Discrete(
            len(agent.spec.actions), start=self._first_action
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._seed, self._number = seed, 0
        self._batch, random = numbered_game(
            self._game, self._seed, self._number, self._limits, bool(self.render_mode)
        )
        self._number += 1
        self._agent.spec.check_fits(self._batch)
        self._agent.reset(random)
        return self._batch.frames[0].copy(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._batch is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if not self.action_space.contains(action):
            raise InputError(f"The action must be in {self.action_space}, not {action!r}.")
        before = self._batch.frames
        step = self._batch.step(np.array([action - self._first_action]))
        self._agent.note_step(step.actions, step.rewards)
        # The emulator has already begun the next game, so the last picture of this one stands.
        restarted = step.game_over[0] and self._game.pipeline != "gymnasium"
        seen = before if restarted else step.frames_at_cutoff
        ended = bool(step.game_over[0]), bool(step.truncated[0])
        return (
            seen[0].copy(),
            float(step.rewards[0]),
            *ended,
            {"life_lost": bool(step.life_lost[0])},
        )

    def render(self) -> Any:
        return self._batch.pipeline.screen if self._batch and self.render_mode else None
