"""Works out what a launch will do, refuses what it cannot, and puts the plan into words."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from breakout.errors import InputError
from breakout.game_names import TOY_GAMES
from breakout.games.spec import GameSpec
from breakout.settings import Settings, overlay
from breakout.storage.checkpoint import Checkpoint, RunState
from breakout.storage.files import local_path
from breakout.storage.loading import open_model
from breakout.storage.run_folder import RunFolder
from breakout.storage.spec import AgentSpec
from breakout.training.cluster import RayOptions
from breakout.training.counters import fraction_done, scheduled_rate


@dataclass
class Plan:
    """One launch of a run, new or resumed."""

    settings: Settings
    folder: RunFolder
    ray: RayOptions | None = None
    checkpoint: Checkpoint | None = None
    network: Callable[[Any], Any] | str | None = None

    def __post_init__(self) -> None:
        self.state = self.checkpoint.state if self.checkpoint else RunState()
        if self.ray and self.settings.device == "gpu":
            raise InputError("Ray actors run on CPUs. Use --device cpu.")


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
    pipeline = "textbook" if settings.recipe.follows_chapter else "native"
    pipeline = "toy" if settings.game in TOY_GAMES else pipeline
    return GameSpec(settings.game, pipeline, settings.sticky, settings.crop, settings.anti_aliasing)


def check_fit(spec: AgentSpec, settings: Settings, source: object) -> None:
    """Refuse weights that were trained on other inputs, or for another network."""
    wanted = game_spec(settings)
    if (spec.game.pipeline, spec.recurrent) != (wanted.pipeline, settings.recipe.recurrent):
        raise InputError(
            f"{source} does not fit the {settings.preset} preset. Use --preset {spec.preset}."
        )
    trained = dataclasses.asdict(spec.game) | {"normalise": spec.normalised}
    for name in ("game", "crop", "anti_aliasing", "normalise"):
        if trained[name] != getattr(settings, name):
            raise InputError(f"{source} was trained with {name} = {trained[name]}. Use the same.")


def new_settings(base: dict[str, Any], changes: dict[str, Any]) -> tuple[Settings, str]:
    """The settings of a new run, and a note on the model that it starts from, if any."""
    if "preset" in base and changes.get("preset") not in (None, base["preset"]):
        raise InputError(
            f"These settings are for the {base['preset']} preset, and would override "
            f"{changes['preset']}'s. Leave out the preset, or the settings file."
        )
    if changes.get("game") and "-v" in str(changes["game"]):
        base = {k: v for k, v in base.items() if k != "sticky"}  # The name decides that.
    given = overlay(base, changes)
    if given.get("init_from") is None:
        if given.get("network") and not changes.get("network"):
            raise InputError(
                f"These settings name the network {given['network']}, and stored settings never "
                "run code. Give it yourself, with --network or train(network=...)."
            )
        return Settings(**given), ""
    if changes.get("network"):
        raise InputError("--init-from goes on with the model's own network. Leave out --network.")

    model = open_model(str(given["init_from"]), given.get("anti_aliasing"))
    game = model.spec.game
    inherited: dict[str, Any] = {"preset": model.spec.preset, "game": game.game}
    inherited["crop"] = game.crop
    if given.get("preset", model.spec.preset) == model.spec.preset:
        inherited |= {"anti_aliasing": game.anti_aliasing, "normalise": model.spec.normalised}
    given["init_from"] = model.path.absolute()
    settings = Settings(**inherited | given)
    check_fit(model.spec, settings, model.path)
    return settings, f"Starting from {model.path}. {model.note}".strip()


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
        if settings.network and not settings.init_from:
            raise InputError(
                f"{folder.path} was stopped before it stored its network. Start it again: "
                f"train --config {folder.config} --network {settings.network}"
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
    sticky = f"{settings.sticky:g}" if settings.sticky else "off"
    return [
        f"Game: {settings.game}, sticky actions {sticky}.",
        f"Preset: {settings.preset}, on {workers} of {settings.envs_per_thread} game(s), "
        f"learning rate {settings.initial_rate:.3g}.",
        f"Budget: {' or '.join(budgets)}. Ctrl-C saves and stops.",
        f"Run folder: {folder.path}",
    ]
