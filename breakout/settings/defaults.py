"""Fills in what the user did not choose, and refuses choices that do not go together."""

from types import SimpleNamespace
from typing import Any

from breakout.errors import InputError, NoEffectError
from breakout.games.kinds import KINDS, kind_of
from breakout.games.names import resolve_game
from breakout.games.spec import GameSpec, Kind
from breakout.machine import usable_cpus
from breakout.settings.presets import PRESETS

MAX_GAMES = 2048
MAX_ROLLOUT_STEPS = 32_768  # Over all threads. Learning from a step takes up to 0.3 MB.
FINE_TUNING_SHARE = 0.1  # Of the usual rate, which would shake a trained agent apart.
MIN_TO_STANDARDISE = 16  # Steps in a batch. Fewer say little about their mean and spread.
Values = dict[str, Any]


def fill_in(chosen: Values, plain_defaults: Values) -> Values:
    """Every setting's value: the user's, or else the game's, the preset's or the plain default."""
    values = plain_defaults | chosen
    preset = PRESETS[values["preset"]]
    game, sticky = resolve_game(values["game"])
    kind = _kind(game, values["preset"])
    defaults: Values = plain_defaults | preset.defaults | dict(kind.defaults) | {"sticky": sticky}
    defaults["idle_steps"] = GameSpec(game, kind).idle_steps
    if preset.tuned_for_game:
        defaults |= kind.fast_defaults
    defaults["threads"] = defaults["threads"] or min(usable_cpus(), 16)
    if chosen.get("loss", defaults["loss"]) != "clipped":  # These are that loss's own.
        defaults |= {"epochs": 1, "standardise_advantages": False, "averaging": 0.0}
    if "rmsprop" in chosen.get("optimizer", "") and defaults["reduction"] == "mean":
        defaults |= {"reduction": "sum", "max_gradient_norm": 40.0}  # Its epsilon swamps a mean.
    if "init_from" in chosen:
        defaults["learning_rate"] = round(defaults["learning_rate"] * FINE_TUNING_SHARE, 9)

    values = defaults | chosen
    # Many threads play fewer games each: every game slows the start and staleness grows.
    defaults["envs_per_thread"] = defaults["envs_per_thread"] or (
        16 if values["threads"] < 8 else 8
    )
    if values["one_copy"] and "one_copy" in kind.options:  # As many steps in a rollout.
        steps = defaults["t_max"] * (defaults | chosen)["envs_per_thread"]
        defaults |= {"threads": 1, "envs_per_thread": 1, "t_max": steps}
    defaults["lookahead"] &= values["optimizer"] == "adam"
    divided = "envs_per_thread" if preset.has_memory else "t_max"
    defaults["minibatches"] = min(defaults["minibatches"], (defaults | chosen)[divided])
    defaults["standardise_advantages"] &= _batch_size(defaults | chosen) >= MIN_TO_STANDARDISE
    if "minutes" in chosen:
        defaults["steps"] = None
    if "learning_rate_range" in chosen:
        defaults["learning_rate"] = None

    values = defaults | chosen | {"game": game}
    for name, reason in _unused(SimpleNamespace(**values), kind).items():
        if values[name] != defaults[name]:
            raise NoEffectError(name, reason)
    _check_sizes(SimpleNamespace(**values), divided)
    return values


def game_spec(values: Values) -> GameSpec:
    options = {name: values[name] for name in ("sticky", "crop", "anti_aliasing", "one_copy")}
    options["env_kwargs"] = values["env_kwargs"] or {}
    return GameSpec(values["game"], _kind(values["game"], values["preset"]), **options)


def _batch_size(values: Values) -> int:
    return int(values["envs_per_thread"] * values["t_max"] // values["minibatches"])


def _kind(game: str, preset: str) -> type[Kind]:
    if not (own := PRESETS[preset].game_kind):
        return kind_of(game)
    if game != "breakout":
        raise InputError(f"The {preset} preset plays only Breakout. Use --preset fast.")
    return KINDS[own]


def _unused(settings: SimpleNamespace, kind: type[Kind]) -> dict[str, str]:
    """The settings that nothing would read, each with the reason."""
    only_atari = "Only Atari games have sticky actions, a crop and lives."
    unused = dict.fromkeys(("sticky", "crop", "life_terminal"), only_atari)
    unused["anti_aliasing"] = "It is the chapter's. Add --preset textbook."
    unused["env_kwargs"] = "This game takes no arguments."
    unused["one_copy"] = "Only a Gymnasium environment can need it."
    unused = {name: reason for name, reason in unused.items() if name not in kind.options}
    if not settings.sticky or settings.threads < 2:
        unused["mix_sticky"] = "It needs sticky actions, and two threads or more."
    if settings.optimizer != "adam":
        unused["lookahead"] = "It corrects Adam's momentum, where gradients come late."
    if _batch_size(vars(settings)) < 2:
        unused["standardise_advantages"] = (
            "In a batch of one step, it would make every advantage 0."
        )
    if settings.loss in ("paper", "textbook"):
        unused["standardise_advantages"] = "Only the clipped loss does that."
    if settings.init_from:
        unused["initializer"] = "The first weights are those of init_from."
    if settings.eval_every == 0:
        for name in ("eval_episodes", "eval_video", "milestones"):
            unused[name] = "With eval_every at 0 there are no evaluations."
    return unused | PRESETS[settings.preset].unused


def _check_sizes(settings: SimpleNamespace, divided: str) -> None:
    if settings.learning_rate and settings.learning_rate_range:
        raise InputError("Give learning_rate or learning_rate_range, not both.")
    if settings.minibatches > getattr(settings, divided):
        raise InputError(f"minibatches cannot be more than {divided}. Lower minibatches.")
    games = settings.threads * settings.envs_per_thread
    if settings.one_copy and games > 1:
        raise InputError("With one_copy, threads and envs_per_thread must be 1. Leave them out.")
    if games > MAX_GAMES:
        raise InputError(
            f"threads x envs_per_thread is {games:,} games, over the limit of {MAX_GAMES:,}. "
            "Lower one of them."
        )
    if games * settings.t_max > MAX_ROLLOUT_STEPS:
        raise InputError(
            f"threads x envs_per_thread x t_max is {games * settings.t_max:,} steps in memory, "
            f"over the limit of {MAX_ROLLOUT_STEPS:,}. Lower one of them."
        )
