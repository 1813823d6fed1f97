"""The presets, as data."""

from typing import Any, NamedTuple

MAX_GAME_STEPS = 27_000


class Preset(NamedTuple):
    defaults: dict[str, Any]
    variants: tuple[str, ...] = ()  # Those files of `variants/` that no setting turns on or off.


_PAPER = {
    "steps": 80_000_000,
    "threads": 16,
    "envs_per_thread": 1,
    "t_max": 5,
    "minibatches": 1,
    "epochs": 1,
    "learning_rate": 7e-4,
    "schedule": "linear",
    "optimizer": "rmsprop",
    "loss": "paper",
    "reduction": "sum",
    "value_weight": 0.5,
    "entropy_weight": 0.01,
    "standardise_advantages": False,
    "gae_lambda": 1.0,
    "max_gradient_norm": 40.0,
    "reward_clip": True,
    "life_terminal": True,
    "normalise": False,
    "initializer": "glorot",
    "lookahead": False,
    "averaging": 0.0,
    "bfloat16": False,
    "max_game_steps": MAX_GAME_STEPS,
}
_FAST = _PAPER | {
    "steps": 6_000_000,
    "threads": None,  # These two follow from the CPUs.
    "envs_per_thread": None,
    "t_max": 20,
    "minibatches": 4,
    "schedule": "sqrt",
    "optimizer": "adam",
    "loss": "clipped",
    "reduction": "mean",
    "gae_lambda": 0.9,
    "max_gradient_norm": 0.5,
    "normalise": True,
    "lookahead": True,
    "averaging": 0.01,
    "bfloat16": True,
}
_TEXTBOOK = _PAPER | {
    "steps": 20_000_000,
    "threads": 8,
    "t_max": 20,
    "learning_rate": 2.5e-4,
    "schedule": "constant",
    "optimizer": "textbook_rmsprop",
    "loss": "textbook",
    "value_weight": 1.0,
    "max_gradient_norm": 0.0,
    "life_terminal": False,
    "max_game_steps": 100_000,
}
PRESETS = {
    "fast": Preset(_FAST, ("many_games",)),
    "lstm": Preset(_FAST | {"initializer": "orthogonal"}, ("many_games", "lstm")),
    "a2c": Preset(_FAST, ("many_games", "a2c")),
    "paper": Preset(_PAPER),
    "textbook": Preset(_TEXTBOOK, ("textbook",)),
}
