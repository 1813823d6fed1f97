"""The settings. Each field here is also a flag, and a key of a config file."""

import dataclasses
import math
import random
from collections.abc import Iterable
from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, did_you_mean
from breakout.settings.functions import LOSSES, OPTIMIZERS, Function
from breakout.settings.presets import PRESETS
from breakout.settings.values import Choice, Count, Keywords, Number, Parser, Range, Switch, Text

if TYPE_CHECKING:
    from breakout.games.spec import GameSpec

MAX_THREADS = 256
POSITIVE = Number(0, open_low=True)


def _setting(parser: Parser, help: str, default: Any = None, group: str | None = None) -> Any:
    """A `group` starts a part of `--help`. With no default here, the preset or game gives one."""
    metadata = {"parser": parser, "help": help, "group": group}
    return dataclasses.field(
        default=default, hash=not isinstance(parser, Keywords), metadata=metadata
    )


@dataclass(frozen=True, init=False)
class Settings:
    """Everything that decides a run. `chosen` is what was given, and the rest was filled in."""

    chosen: InitVar[dict[str, Any]] = {}  # noqa: RUF008 - never changed.

    game: str = _setting(Text("NAME"), "An Atari game or a Gymnasium id.", "breakout", "Most used")
    preset: str = _setting(Choice(*PRESETS), "The variant of A3C.", "fast")
    steps: int | None = _setting(Count(1), "Stop after this many steps in all, such as 5M.")
    minutes: float | None = _setting(POSITIVE, "Stop after this much training.")
    seed: int = _setting(Count(0, 2**63 - 1), "Seeds the weights, games and actions.", 0)
    name: str | None = _setting(Text("TEXT"), "What plots and comparisons call this run.")
    init_from: str | None = _setting(Text("MODEL"), "Start from this model's weights.")
    threads: int = _setting(
        Count(1, MAX_THREADS), "Worker threads. Default: from the CPUs and the game."
    )
    learning_rate: float | None = _setting(POSITIVE, "The size of the updates, at the start.")
    discount: float = _setting(Number(0, 1), "Worth of a reward one step later.", 0.99)
    entropy_weight: float = _setting(Number(0), "Reward for keeping the policy uncertain.")
    t_max: int = _setting(Count(1, 2048), "Steps of each game in a rollout.")

    network: str | None = _setting(
        Function(), "Your own layers, before the heads.", group="Network"
    )
    normalise: bool = _setting(Switch(), "Scale the inputs by their spread under random play.")
    initializer: str = _setting(Choice("glorot", "orthogonal"), "How the first weights are drawn.")

    loss: str = _setting(LOSSES, "What is minimised.", group="Loss and returns")
    reduction: str = _setting(Choice("mean", "sum"), "How the loss adds up over a batch's steps.")
    value_weight: float = _setting(Number(0), "Weight of the critic's squared error in the loss.")
    standardise_advantages: bool = _setting(
        Switch(), "Give each batch's advantages a mean of 0 and a spread of 1."
    )
    returns: str | None = _setting(Function(), "Your own estimate of the returns.")
    gae_lambda: float = _setting(Number(0, 1), "1 gives n-step returns; less trusts the critic.")
    life_terminal: bool = _setting(Switch(), "Whether a lost life ends the return.")
    reward_clip: bool = _setting(Switch(), "Learn from rewards clipped to -1 and 1.")
    reward_scale: float | None = _setting(
        POSITIVE, "Multiplies rewards. Default: 1 for Atari, else from random play."
    )
    as_printed: bool = _setting(Switch(), "textbook only: keep the chapter's errata.", False)

    optimizer: str = _setting(OPTIMIZERS, "The update rule.", group="Updates")
    schedule: str = _setting(
        Choice("sqrt", "linear", "constant"), "How the rate falls to 0; sqrt is steepest at first."
    )
    learning_rate_range: tuple[float, float] | None = _setting(
        Range(), "Draw the rate log-uniformly from this range, by the seed."
    )
    max_gradient_norm: float = _setting(Number(0), "Clip gradients to this norm; 0 for never.")
    minibatches: int = _setting(Count(1, 256), "Gradient steps that share each rollout.")
    epochs: int = _setting(Count(1, 100), "Passes over each rollout.")
    averaging: float = _setting(
        Number(0, 1), "Act with the weights' average over this share of the updates; 0 for none."
    )
    lookahead: bool = _setting(
        Switch(), "With Adam, from 3 threads up, correct for late gradients."
    )

    envs_per_thread: int = _setting(
        Count(1, 256), "Games that each thread plays at once.", group="Games"
    )
    env_kwargs: dict[str, Any] | None = _setting(Keywords(), "Arguments for making the game.")
    sticky: float = _setting(Number(0, 1), "Chance that a frame repeats the last action.")
    mix_sticky: bool = _setting(Switch(), "Every second worker has no sticky actions.", False)
    crop: bool = _setting(Switch(), "Resize to 84x110 and keep rows 18 to 101.", False)
    anti_aliasing: bool = _setting(Switch(), "textbook only: smooth when resizing.", False)
    max_game_steps: int = _setting(Count(1), "Cut off a game after this many steps.")
    idle_steps: int = _setting(
        Count(0), "Cut off a game after this many with no reward and no lost life; 0 for never."
    )

    eval_every: int | None = _setting(
        Count(0),
        "Steps between evaluations; 0 for none. Default: from the budget.",
        group="Evaluating and saving",
    )
    eval_episodes: int = _setting(Count(1, 10_000), "Games in each evaluation.", 10)
    eval_video: bool = _setting(Switch(), "Record a clip at each evaluation.", False)
    milestones: bool = _setting(Switch(), "Keep the model of each evaluation.", False)
    checkpoint_seconds: float = _setting(POSITIVE, "Time between saves.", 60.0)

    device: str = _setting(
        Choice("cpu", "gpu", "auto"), "Where the network runs.", "cpu", "Machine"
    )
    bfloat16: bool = _setting(Switch(), "Take gradients in bfloat16, on a CPU that has it.")
    stall_seconds: float = _setting(Number(1), "Give up on a game silent this long.", 120.0)

    def __init__(self, **given: Any) -> None:
        from breakout.settings import defaults

        if "chosen" in given:
            # From `dataclasses.replace`, which passes its changes, then `chosen`, then the rest.
            changes = list(given.items())[: list(given).index("chosen")]
            given = given["chosen"] | dict(changes)
        check_names(given)
        fields = {field.name: field for field in dataclasses.fields(self)}
        chosen = {
            name: fields[name].metadata["parser"].parse(name, value)
            for name, value in given.items()
            if value is not None
        }
        chosen = {name: value for name, value in chosen.items() if value is not None}
        values = defaults.fill_in(chosen, {name: field.default for name, field in fields.items()})
        vars(self).update(values, chosen=chosen)

    @property
    def variants(self) -> tuple[str, ...]:
        return PRESETS[self.preset].variants

    @property
    def game_spec(self) -> "GameSpec":
        from breakout.settings import defaults

        return defaults.game_spec(vars(self))

    @property
    def initial_rate(self) -> float:
        """The learning rate before the schedule lowers it."""
        if self.learning_rate_range is None:
            assert self.learning_rate is not None
            return self.learning_rate
        low, high = map(math.log, self.learning_rate_range)
        return math.exp(low + (high - low) * random.Random(self.seed).random())


# Two ways to say one thing. Giving either replaces both in whatever lies beneath.
_ALTERNATIVES = ({"steps", "minutes"}, {"learning_rate", "learning_rate_range"})


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Settings as a dictionary, with `changes` on top. A change of None is no change."""
    changes = {name: value for name, value in changes.items() if value is not None}
    replaced = {name for pair in _ALTERNATIVES if pair & changes.keys() for name in pair}
    return {name: value for name, value in base.items() if name not in replaced} | changes


def check_names(given: Iterable[str], source: str = "") -> None:
    names = [field.name for field in dataclasses.fields(Settings)]
    for name in given:
        if name not in names:
            raise InputError(f"{source}Unknown setting {name!r}.{did_you_mean(name, names)}")
