"""What an agent is, apart from its weights."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from breakout.game_names import TOY_GAMES, resolve_game
from breakout.games.spec import PIPELINES, Array, GameSpec

Weights = dict[str, Array]


@dataclass(frozen=True)
class AgentSpec:
    game: GameSpec
    actions: tuple[str, ...]  # What each of the policy's outputs presses.
    preset: str
    normalised: bool  # Inputs are normalised per pixel and differenced, not just divided by 255.
    recurrent: bool
    has_critic: bool = True  # One of the chapter's actor files, alone, has none.
    # Keras's JSON for the network. Empty in format 1, where `normalised` and `recurrent` imply it.
    architecture: str = field(default="", repr=False, compare=False)


def all_finite(arrays: Weights) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


def parse_spec(content: dict[str, Any]) -> AgentSpec:
    """The reverse of `dataclasses.asdict` for a spec that came from a file."""
    game = GameSpec(**content["game"])
    switches = [content[key] for key in ("normalised", "recurrent", "has_critic")]
    if not (
        game.pipeline in PIPELINES
        and resolve_game(game.game)[0] == game.game
        and (game.pipeline == "toy") == (game.game in TOY_GAMES)
        and 0 <= game.sticky <= 1
        and all(type(switch) is bool for switch in (*switches, game.crop, game.anti_aliasing))
    ):
        raise ValueError("its description is invalid")
    spec = AgentSpec(game, tuple(map(str, content["actions"])), str(content["preset"]), *switches)
    return replace(spec, architecture=content.get("architecture", ""))
