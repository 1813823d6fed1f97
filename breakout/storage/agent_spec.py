"""What an agent is, apart from its weights, and whether it fits a game."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from breakout.errors import InputError
from breakout.games.actions import Actions, Controls, OneChoice, SeveralChoices
from breakout.games.batch import Games
from breakout.games.kinds import KINDS, kind_of
from breakout.games.names import resolve_game
from breakout.games.spec import ADAPTATIONS, STACK_SHAPE, Array, GameSpec, Kind

Weights = dict[str, Array]
_GAME_OPTIONS = ("sticky", "crop", "anti_aliasing", "env_kwargs", "one_copy", *ADAPTATIONS)
_ACTIONS = {kind.__name__: kind for kind in (OneChoice, SeveralChoices, Controls)}


@dataclass(frozen=True)
class AgentSpec:
    game: GameSpec
    actions: Actions
    preset: str
    normalised: bool  # Inputs are scaled by what random play saw, and not just divided by 255.
    recurrent: bool
    has_critic: bool = True  # One of the chapter's actor files, alone, has none.
    observation_shape: tuple[int, ...] = STACK_SHAPE
    reward_scale: float = 1.0  # The critic's values are in rewards times this.
    steps_per_second: int = Kind.steps_per_second
    deviation_scale: float | None = None  # Of continuous actions. None is 1, and stays so.
    architecture: str = field(default="", repr=False, compare=False)  # Keras's JSON.

    def check_fits(self, games: Games) -> None:
        ours = self.actions.space, self.observation_shape
        if ours != (theirs := (games.actions.space, games.observations.shape[1:])):
            raise InputError(
                f"The agent has the actions and observations {ours}, and the game has {theirs}."
            )

    def to_store(self) -> dict[str, Any]:
        game = {"game": self.game.game, "pipeline": self.game.kind.name}
        game |= {name: getattr(self.game, name) for name in _GAME_OPTIONS}
        space = {"kind": type(self.actions).__name__} | asdict(self.actions)
        return vars(self) | {"game": game, "actions": space.pop("names", []), "action_space": space}


def parse_spec(content: dict[str, Any]) -> AgentSpec:
    """The reverse of `to_store`, for what came from a file."""
    stored = content["game"]
    options = {name: stored[name] for name in _GAME_OPTIONS}
    game = GameSpec(stored["game"], KINDS[stored["pipeline"]], **options)
    switches = [content[key] for key in ("normalised", "recurrent", "has_critic")]
    if not (
        (game.kind is kind_of(game.game) or game.game == "breakout")
        and (game.kind is KINDS["gymnasium"] or resolve_game(game.game)[0] == game.game)
        and isinstance(game.env_kwargs, dict)
        and 0 <= game.sticky <= 1
        and all(type(switch) is bool for switch in (*switches, game.crop, game.anti_aliasing))
    ):
        raise ValueError("its description is invalid")
    scale = content["deviation_scale"]
    return AgentSpec(
        game,
        _parse_actions(content),
        str(content["preset"]),
        normalised=content["normalised"],
        recurrent=content["recurrent"],
        has_critic=content["has_critic"],
        observation_shape=tuple(map(int, content["observation_shape"])),
        reward_scale=float(content["reward_scale"]),
        steps_per_second=max(1, int(content["steps_per_second"])),
        deviation_scale=None if scale is None else float(scale),
        architecture=content.get("architecture", ""),
    )


def _parse_actions(content: dict[str, Any]) -> Actions:
    fields = content["action_space"] | ({"names": content["actions"]} if content["actions"] else {})
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
    actions: Actions = _ACTIONS[fields.pop("kind")](**fields)
    return actions


def all_finite(arrays: Weights) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


def all_equal(ours: Weights, theirs: Weights) -> bool:
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)
