"""Settings, presets and their validation. Imports no TensorFlow."""

import dataclasses
import math
import random
from dataclasses import dataclass
from typing import Any

from breakout.errors import InputError, did_you_mean
from breakout.game_names import pipeline_of, resolve_game
from breakout.machine import usable_cpus
from breakout.values import Choice, Count, Kind, Number, Range, Switch, Text

MAX_THREADS = 256
MAX_GAMES = 2048
MAX_ROLLOUT_STEPS = 32_768  # Over all threads. Learning from a step takes up to 0.3 MB.
IDLE_STEPS = 3000
MAX_GAME_STEPS = 27_000


@dataclass(frozen=True)
class Preset:
    """What a preset fixes, and the defaults that it gives to `Settings`."""

    defaults: dict[str, Any]
    recurrent: bool = False
    synchronous: bool = False  # The workers wait for each other, and share each update.
    one_game: bool = False  # One per thread. A rollout then ends with its episode.
    follows_chapter: bool = False  # Its game, its frames and its logs.


_FAST = {
    "steps": 6_000_000,
    "t_max": 20,
    "minibatches": 4,
    "learning_rate": 7e-4,
    "schedule": "sqrt",
    "optimizer": "adam",
    "loss": "clipped",
    "reduction": "mean",
    "value_weight": 0.5,
    "reward_clip": True,
    "normalise": True,
    "initializer": "glorot",
    "lookahead": True,
    "bfloat16": True,
    "gae_lambda": 0.9,
    "max_gradient_norm": 0.5,
    "life_terminal": True,
    "max_game_steps": MAX_GAME_STEPS,
}
_PAPER = _FAST | {
    "steps": 80_000_000,
    "threads": 16,
    "envs_per_thread": 1,
    "t_max": 5,
    "minibatches": 1,
    "learning_rate": 7e-4,
    "schedule": "linear",
    "optimizer": "rmsprop",
    "loss": "paper",
    "reduction": "sum",
    "normalise": False,
    "lookahead": False,
    "bfloat16": False,
    "gae_lambda": 1.0,
    "max_gradient_norm": 40.0,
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
    "fast": Preset(_FAST),
    "textbook": Preset(_TEXTBOOK, one_game=True, follows_chapter=True),
    "paper": Preset(_PAPER, one_game=True),
    "lstm": Preset(_FAST | {"initializer": "orthogonal"}, recurrent=True),
    "a2c": Preset(_FAST | {"lookahead": False}, synchronous=True),
}
# What changes for a Gymnasium environment. Its rewards are scaled, since their sizes may matter.
_GYMNASIUM = {"steps": 1_000_000, "reward_clip": False, "bfloat16": False}


def _setting(kind: Kind, help: str, default: Any = None) -> Any:
    return dataclasses.field(default=default, metadata={"kind": kind, "help": help})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides a run. What is left out takes the preset's value."""

    preset: str = _setting(Choice(*PRESETS), "The variant of A3C.", "fast")
    game: str = _setting(Text("NAME"), "An Atari game or a Gymnasium id.", "breakout")
    name: str | None = _setting(Text("TEXT"), "What plots and comparisons call this run.")
    steps: int | None = _setting(Count(1), "Stop after this many steps in all, such as 5M.")
    minutes: float | None = _setting(Number(0, open_low=True), "Stop after this much training.")
    seed: int = _setting(Count(0, 2**63 - 1), "Seeds the weights, games and actions.", 0)
    init_from: str | None = _setting(Text("MODEL"), "Start from this model's weights.")
    network: str | None = _setting(Text("FILE.py:FUNCTION"), "Your own layers, before the heads.")
    device: str = _setting(Choice("cpu", "gpu", "auto"), "Where the network runs.", "cpu")
    bfloat16: bool = _setting(Switch(), "Take gradients in bfloat16, on a CPU that has it.")

    threads: int = _setting(Count(1, MAX_THREADS), "Worker threads. Default: from the CPUs.")
    envs_per_thread: int = _setting(Count(1, 256), "Games that each thread plays at once.")
    t_max: int = _setting(Count(1, 2048), "Steps of each game between updates.")
    minibatches: int = _setting(Count(1, 256), "Gradient steps that share each rollout.")

    learning_rate: float | None = _setting(Number(0, open_low=True), "The rate at the start.")
    learning_rate_range: tuple[float, float] | None = _setting(
        Range(), "Draw the rate log-uniformly from this range, by the seed."
    )
    schedule: str = _setting(
        Choice("sqrt", "linear", "constant"), "How the rate falls to 0; sqrt is steepest at first."
    )
    optimizer: str = _setting(
        Choice("adam", "rmsprop", "textbook_rmsprop", "kingma_adam"), "The update rule."
    )
    lookahead: bool = _setting(Switch(), "With Adam and many threads, correct for late gradients.")
    loss: str = _setting(Choice("paper", "clipped", "textbook"), "A3C's, PPO's or the chapter's.")
    reduction: str = _setting(Choice("mean", "sum"), "How the loss adds up over a batch's steps.")
    value_weight: float = _setting(Number(0), "Weight of the critic's squared error in the loss.")
    discount: float = _setting(Number(0, 1), "Worth of a reward one step later.", 0.99)
    gae_lambda: float = _setting(Number(0, 1), "1 gives n-step returns; less trusts the critic.")
    entropy_weight: float = _setting(Number(0), "Reward for keeping the policy uncertain.", 0.01)
    max_gradient_norm: float = _setting(Number(0), "Clip gradients to this norm; 0 for never.")
    life_terminal: bool = _setting(Switch(), "Whether a lost life ends the return.")
    reward_clip: bool = _setting(Switch(), "Learn from rewards clipped to -1 and 1.")
    reward_scale: float | None = _setting(
        Number(0, open_low=True), "Multiplies rewards. Default: 1 for Atari, else from random play."
    )
    normalise: bool = _setting(Switch(), "Scale the inputs by their spread under random play.")
    clip_frames: bool = _setting(Switch(), "Atari: clip normalised frames, not motion.", False)
    initializer: str = _setting(Choice("orthogonal", "glorot"), "How the first weights are drawn.")

    sticky: float = _setting(Number(0, 1), "Chance that a frame repeats the last action.")
    crop: bool = _setting(Switch(), "Resize to 84x110 and keep rows 18 to 101.", False)
    anti_aliasing: bool = _setting(Switch(), "textbook only: smooth when resizing.", False)
    as_printed: bool = _setting(Switch(), "textbook only: keep the chapter's errata.", False)
    max_game_steps: int = _setting(Count(1), "Cut off a training game after this many steps.")
    idle_steps: int = _setting(
        Count(0),
        "Cut off a game after this many steps with no reward and no lost life; 0 for never.",
        IDLE_STEPS,
    )

    checkpoint_seconds: float = _setting(Number(0, open_low=True), "Time between saves.", 60.0)
    stall_seconds: float = _setting(Number(1), "Give up on a worker silent this long.", 120.0)
    eval_every: int = _setting(Count(0), "Steps between evaluations; 0 for none.", 1_000_000)
    eval_episodes: int = _setting(Count(1, 10_000), "Games in each evaluation.", 10)
    eval_video: bool = _setting(Switch(), "Record a clip at each evaluation.", False)
    milestones: bool = _setting(Switch(), "Keep the model of each evaluation.", False)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            value = field.default if value is None else value
            if value is not None:
                self._set(field.name, field.metadata["kind"].parse(field.name, value))
        self._fill_in_defaults()
        self._check_combinations()

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def pipeline(self) -> str:
        return "textbook" if self.recipe.follows_chapter else pipeline_of(self.game)

    @property
    def initial_rate(self) -> float:
        """The learning rate before the schedule lowers it."""
        if self.learning_rate_range is None:
            assert self.learning_rate is not None
            return self.learning_rate
        low, high = map(math.log, self.learning_rate_range)
        return math.exp(low + (high - low) * random.Random(self.seed).random())

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _fill_in_defaults(self) -> None:
        game, sticky = resolve_game(self.game)
        self._set("game", game)
        # A Gymnasium environment holds the GIL, so more threads would only add staleness.
        generic = self.pipeline == "gymnasium"
        defaults = {"sticky": sticky, "threads": min(usable_cpus(), 2 if generic else 16)}
        defaults |= self.recipe.defaults | (_GYMNASIUM if generic else {})
        # Many threads play fewer games each: every game slows the start and staleness grows.
        threads = self.threads or defaults["threads"]
        defaults.setdefault("envs_per_thread", 16 if threads < 8 else 8)
        # A small rollout is split into fewer minibatches.
        shared_out = self.envs_per_thread if self.recipe.recurrent else self.t_max
        defaults["minibatches"] = min(defaults["minibatches"], shared_out or MAX_ROLLOUT_STEPS)
        for one, other in ALTERNATIVES.items():
            if getattr(self, other) is not None:
                defaults.pop(one, None)
        for name, value in defaults.items():
            if getattr(self, name) is None:
                self._set(name, value)

    def _check_combinations(self) -> None:
        if self.learning_rate and self.learning_rate_range:
            raise InputError("Give learning_rate or learning_rate_range, not both.")
        if self.recipe.follows_chapter and self.game != "breakout":
            raise InputError("The textbook preset plays only Breakout. Use --preset fast.")
        if self.recipe.one_game and self.envs_per_thread != 1:
            raise InputError(
                f"The {self.preset} preset plays one game per thread. Leave out envs_per_thread."
            )
        for name in ("as_printed", "anti_aliasing"):
            if getattr(self, name) and not self.recipe.follows_chapter:
                raise InputError(f"{name} applies only to the textbook. Add --preset textbook.")
        if self.pipeline in ("toy", "gymnasium") and (self.sticky or self.crop):
            raise InputError("Only Atari games have sticky actions and a crop. Leave those out.")
        if (self.eval_video or self.milestones) and not self.eval_every:
            raise InputError("eval_video and milestones need evaluations. Set eval_every above 0.")
        shared_out = "envs_per_thread" if self.recipe.recurrent else "t_max"
        if self.minibatches > getattr(self, shared_out):
            raise InputError(f"minibatches cannot be more than {shared_out}. Lower minibatches.")
        games = self.threads * self.envs_per_thread
        if games > MAX_GAMES:
            raise InputError(
                f"threads x envs_per_thread is {games:,} games, over the limit of {MAX_GAMES:,}. "
                "Lower one of them."
            )
        if games * self.t_max > MAX_ROLLOUT_STEPS:
            raise InputError(
                f"threads x envs_per_thread x t_max is {games * self.t_max:,} steps in memory, "
                f"over the limit of {MAX_ROLLOUT_STEPS:,}. Lower one of them."
            )


# Two ways to say one thing. Giving either replaces both in whatever lies beneath.
ALTERNATIVES = {
    "steps": "minutes",
    "minutes": "steps",
    "learning_rate": "learning_rate_range",
    "learning_rate_range": "learning_rate",
}


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Settings as a dictionary, with `changes` on top. A change of None is no change."""
    names = [field.name for field in dataclasses.fields(Settings)]
    for name in changes:
        if name not in names:
            raise InputError(f"Unknown setting {name!r}.{did_you_mean(name, names)}")
    changes = {name: value for name, value in changes.items() if value is not None}
    return {k: v for k, v in base.items() if ALTERNATIVES.get(k) not in changes} | changes
