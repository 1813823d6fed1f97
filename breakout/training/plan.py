"""Decides what a launch will do, refuses what it cannot, and puts the plan into words."""

import dataclasses
from typing import Any, NamedTuple

from breakout.errors import InputError, NoEffectError
from breakout.games.kinds import check_playable, with_user_game
from breakout.games.names import resolve_game
from breakout.games.spec import ADAPTATIONS
from breakout.reports.events import Callback
from breakout.settings import Settings
from breakout.settings.presets import PRESETS
from breakout.settings.settings import MAX_T_MAX, overlay
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.checkpoint import Checkpoint, RunState
from breakout.storage.loading import ModelFile, open_model
from breakout.storage.run_folder import RunFolder
from breakout.training.cluster import RayOptions
from breakout.training.progress import fraction_done, scheduled_rate
from breakout.training.user_code import UserCode, digest


class Options(NamedTuple):
    """What a call gives beside its settings. None of it is stored."""

    code: UserCode
    ray: RayOptions | None = None
    callback: Callback | None = None
    watch: bool = False


class Plan:
    """One launch of a run, new or resumed."""

    def __init__(
        self,
        settings: Settings,
        options: Options,
        folder: RunFolder,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.settings, self.options, self.folder = settings, options, folder
        self.checkpoint, self.state = checkpoint, checkpoint.state if checkpoint else RunState()
        self.game = with_user_game(settings.game_spec, options.code.game)
        self.start: ModelFile | None = None
        if settings.init_from and not checkpoint:
            self.start = open_model(settings.init_from, settings.anti_aliasing)
            self.state.hashes["init_from"] = [digest(self.start.path.read_bytes())]
        if earlier := checkpoint or self.start:
            kept = {name: getattr(earlier.spec.game, name) for name in ADAPTATIONS}
            self.game = dataclasses.replace(self.game, **kept)
        self.hashes = options.code.hashes()
        if (network := self.hashes.pop("network", None)) and not checkpoint:  # It runs only once.
            self.state.hashes["network"] = [network]

    def introduction(self) -> list[str]:
        settings, ray = self.settings, self.options.ray
        workers = f"Ray actors ({ray.address})" if ray else f"{settings.threads} thread(s)"
        budgets = [f"{settings.steps:,} steps"] if settings.steps else []
        budgets += [f"{settings.minutes:g} minutes"] if settings.minutes else []
        sticky = ", sticky actions " + (f"{settings.sticky:g}" if settings.sticky else "off")
        return [
            f"Game: {settings.game}{sticky if 'sticky' in self.game.kind.options else ''}.",
            f"Preset: {settings.preset}, on {workers} of {settings.envs_per_thread} game(s), "
            f"learning rate {settings.initial_rate:.3g}.",
            f"Budget: {' or '.join(budgets)}. Ctrl-C saves and stops.",
            f"Run folder: {self.folder.path}",
        ]


def check_launch(
    settings: Settings, options: Options, needs_network: bool
) -> tuple[Settings, list[str]]:
    """Refuse, before a folder is touched or TensorFlow is loaded, what could not train.

    Returns the settings to train with, and a note if the game has called for other ones.
    """
    if options.ray and settings.device == "gpu":
        raise InputError("Ray actors run on CPUs. Use --device cpu.")
    if options.ray and not settings.traits.runs_on_ray:
        raise InputError(f"The {settings.preset} preset runs on threads alone. Leave out --ray.")
    if options.ray and settings.delay:
        raise InputError("--delay works on threads alone. Leave out --ray.")
    options.code.check(settings, needs_network and not settings.init_from)
    if isinstance(game := options.code.game, str):
        _check_same_game(settings.game, resolve_game(game)[0], "This run")
    notes = []
    if reason := check_playable(with_user_game(settings.game_spec, game), settings.stall_seconds):
        steps = min(settings.t_max * settings.envs_per_thread, MAX_T_MAX)
        one = {"one_copy": True, "threads": 1, "envs_per_thread": 1, "t_max": steps}
        settings = Settings(settings.chosen | one)
        notes.append(f"{reason} So only one is used, as with --one-copy, in rollouts of {steps}.")
    if settings.one_copy and (options.ray or options.watch):
        raise InputError("Only one copy of this game can be open. Leave out --ray and --watch.")
    return settings, notes


def new_settings(base: dict[str, Any], changes: dict[str, Any]) -> tuple[Settings, list[str]]:
    """The settings of a new run, and notes on the model that it starts from, if any."""
    if _says_sticky(changes.get("game")):
        base = {k: v for k, v in base.items() if k != "sticky"}
    given = overlay(base, changes)
    if "init_from" not in given:
        return Settings(**given), []
    if changes.get("network"):
        raise InputError("--init-from goes on with the model's own network. Leave out --network.")

    model = open_model(str(given["init_from"]), given.get("anti_aliasing"))
    game = model.spec.game
    inherited = {"preset": model.spec.preset, "game": game.game} | _fixed_by(model.spec)
    if "sticky" in game.kind.options and not _says_sticky(given.get("game")):
        inherited["sticky"] = game.sticky
    if game.env_kwargs:
        inherited["env_kwargs"] = game.env_kwargs
    if game.one_copy:
        inherited["one_copy"] = True
    _check_preset(model.spec, given.get("preset", model.spec.preset), model.path)
    settings = Settings(inherited | given | {"init_from": model.path.absolute()})
    check_fits(model.spec, settings, model.path)
    taken = ", ".join(
        f"{name} = {str(value).lower() if type(value) is bool else value}"
        for name, value in inherited.items()
        if name not in given
    )
    notes = [f"Starting from {model.path}. {model.note}".strip()]
    return settings, notes + [f"Taken from the model: {taken}."] * bool(taken)


def still_in_effect(file: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A file's settings, but for those that would have no effect beside these flags."""
    given = overlay(file, changes)
    if given.get("loss") != file.get("loss", given.get("loss")):
        its_own = ("standardise_advantages", "averaging")
        file = {name: value for name, value in file.items() if name not in its_own}
    try:
        Settings(**overlay(file, changes))
    except NoEffectError as error:
        # With `init_from`, the model may yet bring a preset or a game that gives it an effect.
        if changes.get(error.setting) is None and "preset" in given:
            Settings(**file)  # The file must be sound by itself.
            return still_in_effect({k: v for k, v in file.items() if k != error.setting}, changes)
    return file


def resumed_settings(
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
    check_fits(checkpoint.spec, settings, f"This run (is {folder.config.name} edited?)")
    if checkpoint.spec.game.env_kwargs != (settings.env_kwargs or {}):
        trained = checkpoint.spec.game.env_kwargs
        raise InputError(
            f"This run has the env_kwargs {trained}. Put those back in {folder.config}."
        )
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


def check_fits(spec: AgentSpec, settings: Settings, source: object) -> None:
    """Refuse weights that were trained on other inputs, or for another network."""
    _check_same_game(spec.game.game, settings.game, source)
    _check_preset(spec, settings.preset, source)
    for name, trained in _fixed_by(spec).items():
        if trained != getattr(settings, name):
            raise InputError(f"{source} was trained with {name} = {trained}. Use the same.")


def _fixed_by(spec: AgentSpec) -> dict[str, Any]:
    names = [name for name in ("crop", "anti_aliasing") if name in spec.game.kind.options]
    return {name: getattr(spec.game, name) for name in names} | {"normalise": spec.normalised}


def _check_preset(spec: AgentSpec, preset: str, source: object) -> None:
    wanted = Settings(preset=preset).traits
    trained_on = PRESETS.get(spec.preset, wanted).game_kind
    if (wanted.game_kind, wanted.has_memory) != (trained_on, spec.recurrent):
        raise InputError(f"{source} does not fit the {preset} preset. Use --preset {spec.preset}.")


def _check_same_game(trained: str, wanted: str, source: object) -> None:
    """The module may differ, and a Python function's game can be told only by its spaces."""
    ids = {game.rpartition(":")[2] for game in (trained, wanted)}
    if len(ids) > 1 and not any(game.startswith("<") for game in ids):
        raise InputError(f"{source} was trained with game = {trained}. Use the same.")


def _says_sticky(game: object) -> bool:
    """An Atari id with a version, such as Breakout-v5, also decides the sticky actions."""
    return "-v" in str(game).lower()
