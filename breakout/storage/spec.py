"""What an agent is, apart from its weights."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from breakout.errors import InputError
from breakout.game_names import pipeline_of, resolve_game
from breakout.games.batch import Games
from breakout.games.spec import PIPELINES, STACK_SHAPE, STEPS_PER_SECOND, Array, GameSpec

Weights = dict[str, Array]


@dataclass(frozen=True)
class AgentSpec:
    game: GameSpec
    actions: tuple[str, ...]  # What each of the policy's outputs presses.
    preset: str
    normalised: bool  # Inputs are normalised per pixel and differenced, not just divided by 255.
    recurrent: bool
    has_critic: bool = True  # One of the chapter's actor files, alone, has none.
    observation_shape: tuple[int, ...] = STACK_SHAPE
    reward_scale: float = 1.0  # The critic's values are in rewards times this.
    steps_per_second: int = STEPS_PER_SECOND
    # Keras's JSON for the network. Empty in format 1, where `normalised` and `recurrent` imply it.
    architecture: str = field(default="", repr=False, compare=False)

    @property
    def first_action(self) -> int:
        """The number that a Gymnasium environment gives to the policy's first output."""
        return int(self.actions[0]) if self.game.pipeline == "gymnasium" else 0

    def check_fits(self, games: Games) -> None:
        ours = self.actions, self.observation_shape
        if ours != (theirs := (games.pipeline.action_names, games.frames.shape[1:])):
            raise InputError(
                f"The agent has the actions and observations {ours}, and the game has {theirs}."
            )

    def to_store(self) -> dict[str, Any]:
        content = asdict(replace(self, game=replace(self.game, make=None)))
        del content["game"]["make"]
        return content


def all_finite(arrays: Weights) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


def parse_spec(content: dict[str, Any]) -> AgentSpec:
    """The reverse of `to_store` for a spec that came from a file."""
    game = GameSpec(**content["game"], make=None)
    switches = [content[key] for key in ("normalised", "recurrent", "has_critic")]
    if not (
        game.pipeline in PIPELINES
        and type(game.game) is str
        and pipeline_of(game.game) == game.pipeline.replace("textbook", "native")
        and (game.pipeline == "gymnasium" or resolve_game(game.game)[0] == game.game)
        and 0 <= game.sticky <= 1
        and all(type(switch) is bool for switch in (*switches, game.crop, game.anti_aliasing))
    ):
        raise ValueError("its description is invalid")
    spec = AgentSpec(game, tuple(map(str, content["actions"])), str(content["preset"]), *switches)
    return replace(  # Format 1 has none of these.
        spec,
        observation_shape=tuple(map(int, content.get("observation_shape", STACK_SHAPE))),
        reward_scale=float(content.get("reward_scale", 1)),
        steps_per_second=max(1, int(content.get("steps_per_second", STEPS_PER_SECOND))),
        architecture=content.get("architecture", ""),
    )
