"""The settings. Each one here is also a flag, and a key of a config file."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from breakout.errors import InputError, did_you_mean
from breakout.settings.presets import PRESETS, Preset
from breakout.settings.values import (
    Choice,
    Count,
    Function,
    Keywords,
    Number,
    Parser,
    Range,
    Switch,
    Text,
    split_at_commas,
)

if TYPE_CHECKING:
    from breakout.games.spec import GameSpec

MAX_THREADS, MAX_T_MAX = 256, 2048
POSITIVE = Number(0, open_low=True)
ONE_SWEEP = (
    "A sweep varies one setting. For a grid, run it once for each value of the other, "
    "as in --t-max 5 --run-dir runs/grid/5, and then compare runs/grid."
)


class Setting(NamedTuple):
    parser: Parser
    help: str
    default: Any  # If None, the preset or the game may give one.
    group: str | None  # It starts a part of `--help`.


def _setting(parser: Parser, help: str, default: Any = None, group: str | None = None) -> Any:
    return Setting(parser, help, default, group)


class _Values:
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
    discount: float = _setting(Number(0, 1), "Worth of a reward one step later.")
    entropy_weight: float = _setting(Number(0), "Reward for keeping the policy uncertain.")
    t_max: int = _setting(Count(1, MAX_T_MAX), "Steps of each game in a rollout.")

    network: str | None = _setting(
        Function(), "Your own layers, before the heads.", group="Network"
    )
    normalise: bool = _setting(Switch(), "Scale the inputs by their spread under random play.")
    initializer: str = _setting(Choice("glorot", "orthogonal"), "How the first weights are drawn.")

    loss: str = _setting(
        Function("paper", "clipped", "textbook"), "What is minimised.", group="Loss and returns"
    )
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

    optimizer: str = _setting(
        Choice("rmsprop", "adam", "textbook_rmsprop"), "The update rule.", group="Updates"
    )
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
    delay: int = _setting(
        Count(0, 256), "Take each gradient at the weights of this many updates earlier.", 0
    )

    envs_per_thread: int = _setting(
        Count(1, 256), "Games that each thread plays at once.", group="Games"
    )
    env_kwargs: dict[str, Any] | None = _setting(Keywords(), "Arguments for making the game.")
    one_copy: bool = _setting(
        Switch(), "Never open two copies of the game. Default: if a trial shows the need.", False
    )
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
    eval_episodes: int | None = _setting(
        Count(1, 10_000), "Games in each evaluation. Default: more where they are short."
    )
    eval_video: bool = _setting(Switch(), "Record a clip at each evaluation.", False)
    milestones: bool = _setting(Switch(), "Keep the model of each evaluation.", False)
    checkpoint_seconds: float = _setting(POSITIVE, "Time between saves.", 60.0)

    device: str = _setting(
        Choice("cpu", "gpu", "auto"), "Where the network runs.", "cpu", "Machine"
    )
    bfloat16: bool = _setting(Switch(), "Take gradients in bfloat16, on a CPU that has it.")
    stall_seconds: float = _setting(Number(1), "Give up on a game silent this long.", 120.0)


SETTINGS = {name: x for name, x in vars(_Values).items() if isinstance(x, Setting)}


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Settings(_Values):
    """Everything that decides a run."""

    # What was given. It is the only field, so `dataclasses.replace` fills in the rest anew.
    chosen: dict[str, Any]

    def __init__(self, chosen: dict[str, Any] | None = None, **changes: Any) -> None:
        from breakout.settings import defaults

        given = (chosen or {}) | changes
        check_names(given)
        parsed = {
            name: SETTINGS[name].parser.parse(name, value)
            for name, value in given.items()
            if value is not None
        }
        chosen = {name: value for name, value in parsed.items() if value is not None}
        values = defaults.fill_in(chosen, {name: x.default for name, x in SETTINGS.items()})
        vars(self).update(values, chosen=chosen)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash((self.game, self.preset, self.seed))

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"

    @property
    def traits(self) -> Preset:
        """What the preset decides that no setting does."""
        return PRESETS[self.preset]

    @property
    def game_spec(self) -> "GameSpec":
        from breakout.settings import defaults

        return defaults.game_spec(self.as_dict())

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
    for name in given:
        if name not in SETTINGS:
            raise InputError(f"{source}Unknown setting {name!r}.{did_you_mean(name, SETTINGS)}")


def parse_sweep(sweep: Any) -> tuple[str, list[Any]]:
    """From "learning_rate=1e-4,3e-4", or in Python from {"learning_rate": [1e-4, 3e-4]}."""
    if isinstance(sweep, str) and "=" in sweep:
        name, _, text = sweep.partition("=")
        words = split_at_commas(text)
        values = [{"true": True, "false": False}.get(word.lower(), word) for word in words]
        sweep = {name.strip(" -").replace("-", "_"): values}
    match list(sweep.items()) if isinstance(sweep, dict) else None:
        case [("seed", _)]:
            raise InputError("To try several seeds, give --seeds.")
        case [(name, values)] if hasattr(values, "__len__") and len(values):
            check_names([name])
            return name, list(values)
        case [_, _, *_]:
            raise InputError(ONE_SWEEP)
    raise InputError(f"sweep must be like learning_rate=1e-4,3e-4,1e-3, not {sweep!r}.")
