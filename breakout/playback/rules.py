"""The rules that an agent plays under, outside training."""

from dataclasses import dataclass

from breakout.settings.presets import IDLE_STEPS, MAX_GAME_STEPS
from breakout.settings.values import Count, Number, Parser, Switch

_PARSERS: dict[str, Parser] = {
    "episodes": Count(1, 1_000_000),
    "seed": Count(0, 2**63 - 1),
    "greedy": Switch(),
    "sticky": Number(0, 1),
    "max_steps": Count(1),
    "idle_steps": Count(0),
}


@dataclass(frozen=True)
class Rules:
    episodes: int
    seed: int = 0
    greedy: bool = False
    sticky: float | None = None  # None: as in the agent's training.
    max_steps: int = MAX_GAME_STEPS
    idle_steps: int = IDLE_STEPS

    def __post_init__(self) -> None:
        for name, parser in _PARSERS.items():
            if name != "sticky" or self.sticky is not None:
                object.__setattr__(self, name, parser.parse(name, getattr(self, name)))
