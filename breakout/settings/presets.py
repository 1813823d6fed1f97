"""The presets, as data."""

from typing import Any, NamedTuple

MAX_GAME_STEPS = 27_000


class Preset(NamedTuple):
    defaults: dict[str, Any]
    unused: dict[str, str]  # The settings that it has no use for, each with the reason.
    variants: tuple[str, ...] = ()  # Files of `variants/`. Only `training/build_*.py` read this.
    game_kind: str | None = None  # One that replaces the game's usual kind.
    tuned_for_game: bool = False  # Whether it takes the kind's `fast_defaults`.
    has_memory: bool = False
    chapter_logs: bool = False  # Whether each game is logged as in the textbook.
    runs_on_ray: bool = True


_PAPER = {
    "steps": 80_000_000,
    "threads": 16,
    "envs_per_thread": 1,
    "t_max": 5,
    "minibatches": 1,
    "epochs": 1,
    "learning_rate": 7e-4,
    "discount": 0.99,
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
_ERRATA = {"as_printed": "It is the chapter's. Add --preset textbook."}
_ONE_GAME = {"envs_per_thread": "This preset plays one game per thread."}
_NEVER_LATE = dict.fromkeys(("lookahead", "delay"), "In a2c, no gradient comes late.")
PRESETS = {
    "fast": Preset(_FAST, _ERRATA, ("many_games",), tuned_for_game=True),
    "lstm": Preset(
        _FAST | {"initializer": "orthogonal"},
        _ERRATA,
        ("many_games", "lstm"),
        tuned_for_game=True,
        has_memory=True,
    ),
    "a2c": Preset(
        _FAST | {"lookahead": False},
        _ERRATA | _NEVER_LATE,
        ("many_games", "a2c"),
        tuned_for_game=True,
        runs_on_ray=False,
    ),
    "paper": Preset(_PAPER, _ERRATA | _ONE_GAME, ("turns",)),
    "textbook": Preset(_TEXTBOOK, _ONE_GAME, ("turns",), game_kind="textbook", chapter_logs=True),
}
