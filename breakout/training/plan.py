"""Works out what a launch will do, refuses what it cannot, and puts the plan into words."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from breakout.errors import InputError, UnnamedCodeError
from breakout.game_names import resolve_game
from breakout.games.environments import GivenGame, allow, make_environment
from breakout.games.spec import GameSpec
from breakout.settings import Settings, overlay
from breakout.storage.checkpoint import Checkpoint, RunState
from breakout.storage.files import local_path
from breakout.storage.loading import open_model
from breakout.storage.run_folder import RunFolder
from breakout.storage.spec import AgentSpec
from breakout.training.cluster import RayOptions
from breakout.training.counters import fraction_done, scheduled_rate


class Given(NamedTuple):
    """What this call gives beside settings. Only `network` and `game` may run the user's code."""

    ray: RayOptions | None = None
    network: Callable[[Any], Any] | str | None = None
    game: GivenGame | None = None


@dataclass
class Plan:
    """One launch of a run, new or resumed."""

    settings: Settings
    folder: RunFolder
    given: Given
    checkpoint: Checkpoint | None
    notes: list[str]
    warnings: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self.state = self.checkpoint.state if self.checkpoint else RunState()
        self.ray = self.given.ray
        self.game = allow(game_spec(self.settings), self.given.game)


def check_given(settings: Settings, given: Given, needs_network: bool) -> None:
    if given.ray and settings.device == "gpu":
        raise InputError("Ray actors run on CPUs. Use --device cpu.")
    if given.ray and settings.recipe.synchronous:
        raise InputError(f"The {settings.preset} preset runs on threads alone. Leave out --ray.")
    if needs_network and settings.network and not (settings.init_from or given.network):
        cause = f"These settings name the network {settings.network}"
        raise UnnamedCodeError(cause, "network", settings.network)
    if isinstance(given.game, str) and not settings.game.startswith("<"):
        _check_same_game(settings.game, resolve_game(given.game)[0], "This run")
    if (game := allow(game_spec(settings), given.game)).pipeline == "gymnasium":
        make_environment(game).close()  # To refuse its spaces before the wait for TensorFlow.


def _check_same_game(trained: str, wanted: str, source: object) -> None:
    """The module may differ, and a Python function's game can be told only by its spaces."""
    ids = {game.rpartition(":")[2] for game in (trained, wanted)}
    if len(ids) > 1 and not any(game.startswith("<") for game in ids):
        raise InputError(f"{source} was trained with game = {trained}. Use the same.")


def name_network(network: Callable[[Any], Any] | str | None) -> str | None:
    """The name under which the run records a network. Checks what it can without running it."""
    if network is None:
        return None
    if callable(network):
        return getattr(network, "__name__", type(network).__name__)
    file, _, function = str(network).rpartition(":")
    if not file or not function.isidentifier():
        raise InputError(f"network must be FILE.py:FUNCTION, not {network!r}.")
    if not local_path(file).is_file():
        raise InputError(f"There is no file {file} to take the network from.")
    return network


def game_spec(settings: Settings) -> GameSpec:
    frames = settings.sticky, settings.crop, settings.anti_aliasing
    return GameSpec(settings.game, settings.pipeline, *frames)


def check_fit(spec: AgentSpec, settings: Settings, source: object) -> None:
    """Refuse weights that were trained on other inputs, or for another network."""
    _check_same_game(spec.game.game, settings.game, source)
    if (spec.game.pipeline, spec.recurrent) != (settings.pipeline, settings.recipe.recurrent):
        raise InputError(
            f"{source} does not fit the {settings.preset} preset. Use --preset {spec.preset}."
        )
    trained = vars(spec.game) | {"normalise": spec.normalised}
    for name in ("crop", "anti_aliasing", "normalise"):
        if trained[name] != getattr(settings, name):
            raise InputError(f"{source} was trained with {name} = {trained[name]}. Use the same.")


def new_settings(base: dict[str, Any], changes: dict[str, Any]) -> tuple[Settings, list[str]]:
    """The settings of a new run, and notes on the model that it starts from, if any."""
    if "preset" in base and changes.get("preset") not in (None, base["preset"]):
        raise InputError(
            f"These settings are for the {base['preset']} preset, and would override "
            f"{changes['preset']}'s. Leave out the preset, or the settings file."
        )
    if _says_sticky(changes.get("game")):
        base = {k: v for k, v in base.items() if k != "sticky"}
    given = overlay(base, changes)
    if given.get("init_from") is None:
        return Settings(**given), []
    if changes.get("network"):
        raise InputError("--init-from goes on with the model's own network. Leave out --network.")

    model = open_model(str(given["init_from"]), given.get("anti_aliasing"))
    spec, game = model.spec, model.spec.game
    inherited: dict[str, Any] = {"preset": spec.preset, "game": game.game}
    if game.pipeline in ("native", "textbook"):
        inherited |= {"crop": game.crop} | (
            {} if _says_sticky(given.get("game")) else {"sticky": game.sticky}
        )
    if game.pipeline == "textbook":
        inherited["anti_aliasing"] = game.anti_aliasing
    inherited["normalise"] = spec.normalised
    given["init_from"] = model.path.absolute()
    preset = Settings(preset=given.get("preset", spec.preset))
    if preset.recipe.follows_chapter != (game.pipeline == "textbook"):
        raise InputError(
            f"{model.path} does not fit the {preset.preset} preset. Use --preset {spec.preset}."
        )
    settings = Settings(**inherited | given)
    check_fit(spec, settings, model.path)
    taken = ", ".join(
        f"{k} = {str(v).lower() if type(v) is bool else v}"
        for k, v in inherited.items()
        if k not in given
    )
    notes = [f"Starting from {model.path}. {model.note}".strip()]
    return settings, notes + [f"Taken from the model: {taken}."] * bool(taken)


def _says_sticky(game: object) -> bool:
    """An Atari id with a version, such as Breakout-v5, also decides the sticky actions."""
    return "-v" in str(game).lower()


def continuation(
    before: Settings, settings: Settings, checkpoint: Checkpoint | None, folder: RunFolder
) -> tuple[Settings, list[str]]:
    """The settings to resume with, and what to tell the user about it."""
    if checkpoint is None:
        if folder.has_results():
            raise InputError(
                f"{folder.path} has lost its checkpoints. "
                "Start a new run from one of its models, with train --init-from."
            )
        return settings, ["The run had not saved yet, so it starts from the beginning."]
    check_fit(checkpoint.spec, settings, f"This run (is {folder.config.name} edited?)")
    if checkpoint.optimizer != settings.optimizer:
        raise InputError(f"This run uses {checkpoint.optimizer}. Put that back in {folder.config}.")

    steps, seconds = checkpoint.state.steps, checkpoint.state.seconds
    where = f"{steps:,} steps and {seconds / 60:.1f} minutes"
    old_fraction, fraction = (fraction_done(s, steps, seconds) for s in (before, settings))
    if fraction == 1:
        if old_fraction < 1:
            raise InputError(f"The run is already at {where}. Give a larger total.")
        return before, [f"The run is finished, at {where}. To extend it, give a larger --steps."]
    notes = [f"Resuming at {where}."]
    old_rate, rate = scheduled_rate(before, old_fraction), scheduled_rate(settings, fraction)
    if rate != old_rate:
        notes.append(
            f"The schedule now spans the new budget: the learning rate moves from {old_rate:.2g} "
            f"to {rate:.2g}, and falls to 0 at the new end."
        )
    return settings, notes


def introduction(plan: Plan) -> list[str]:
    settings, folder = plan.settings, plan.folder
    workers = f"Ray actors ({plan.ray.address})" if plan.ray else f"{settings.threads} thread(s)"
    budgets = [f"{settings.steps:,} steps"] if settings.steps else []
    budgets += [f"{settings.minutes:g} minutes"] if settings.minutes else []
    sticky = ", sticky actions " + (f"{settings.sticky:g}" if settings.sticky else "off")
    return [
        f"Game: {settings.game}{sticky if settings.pipeline != 'gymnasium' else ''}.",
        f"Preset: {settings.preset}, on {workers} of {settings.envs_per_thread} game(s), "
        f"learning rate {settings.initial_rate:.3g}.",
        f"Budget: {' or '.join(budgets)}. Ctrl-C saves and stops.",
        f"Run folder: {folder.path}",
        *plan.notes,
    ]
