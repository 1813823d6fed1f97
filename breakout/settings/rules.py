"""The rules that an agent plays under, outside training."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.values import Count, Keywords, Number, Parser, Switch

if TYPE_CHECKING:
    from breakout.games.batch import Limits
    from breakout.games.spec import GameSpec

_PARSERS: dict[str, Parser] = {
    "episodes": Count(1, 1_000_000),
    "seed": Count(0, 2**63 - 1),
    "greedy": Switch(),
    "sticky": Number(0, 1),
    "max_steps": Count(1),
    "idle_steps": Count(0),
    "env_kwargs": Keywords(),
}


@dataclass(frozen=True)
class Rules:
    episodes: int
    seed: int = 0
    greedy: bool = False
    sticky: float | None = None  # None: as in the agent's training.
    max_steps: int = MAX_GAME_STEPS
    idle_steps: int | None = None  # None: the game's default.
    env_kwargs: dict[str, Any] | None = None  # On top of those of the agent's training.
    picks_best: bool = False  # Whether these games pick a run's best agent.
    min_steps: int = 0  # More games than `episodes` are played, until they make about so many.

    def __post_init__(self) -> None:
        for name, parser in _PARSERS.items():
            if (value := getattr(self, name)) is not None or getattr(Rules, name, 0) is not None:
                object.__setattr__(self, name, parser.parse(name, value))

    def game_and_limits(self, trained_on: "GameSpec") -> "tuple[GameSpec, Limits]":
        from breakout.games.batch import Limits
        from breakout.games.kinds import with_options

        idle_steps = trained_on.idle_steps if self.idle_steps is None else self.idle_steps
        game = with_options(trained_on, self.sticky, self.env_kwargs)
        return game, Limits(self.max_steps, idle_steps)
