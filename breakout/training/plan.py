"""Works out what a launch will do, refuses what it cannot, and puts the plan into words."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

from breakout.errors import InputError, NoEffectError
from breakout.games.kinds import check_playable, with_user_game
from breakout.games.names import resolve_game
from breakout.settings import Settings
from breakout.settings.settings import overlay
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.checkpoint import Checkpoint, RunState
from breakout.storage.loading import ModelFile, open_model
from breakout.storage.run_folder import RunFolder
from breakout.training.cluster import RayOptions
from breakout.training.fingerprint import digest
from breakout.training.user_code import UserCode


class Request(NamedTuple):
    """What a call gives beside its settings."""

    code: UserCode
    ray: RayOptions | None = None
    fingerprint: str | None = None  # Of `code`, before any of it ran.

    def check(self, settings: Settings, needs_network: bool) -> None:
        if self.ray and settings.device == "gpu":
            raise InputError("Ray actors run on CPUs. Use --device cpu.")
        if self.ray and "a2c" in settings.variants:
            raise InputError(
                f"The {settings.preset} preset runs on threads alone. Leave out --ray."
            )
        self.code.check(settings, needs_network and not settings.init_from)
        if isinstance(self.code.game, str):
            _check_same_game(settings.game, resolve_game(self.code.game)[0], "This run")
        check_playable(with_user_game(settings.game_spec, self.code.game), settings.stall_seconds)


@dataclass
class Plan:
    """One launch of a run, new or resumed."""

    settings: Settings
    folder: RunFolder
    request: Request
    checkpoint: Checkpoint | None
    notes: list[str]
    warnings: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self.state = self.checkpoint.state if self.checkpoint else RunState()
        self.code, self.ray, fingerprint = self.request
        self.game = with_user_game(self.settings.game_spec, self.code.game)
        self.start: ModelFile | None = None
        if self.settings.init_from and not self.checkpoint:
            self.start = open_model(self.settings.init_from, self.settings.anti_aliasing)
        if earlier := self.checkpoint or self.start:
            stacks = earlier.spec.game.stacks_pictures
            self.game = dataclasses.replace(self.game, stacks_pictures=stacks)
        if not self.checkpoint:
            self.state.fingerprint = digest(
                [fingerprint, self.start and self.start.path.read_bytes()]
            )

    def introduction(self) -> list[str]:
        settings = self.settings
        workers = (
            f"Ray actors ({self.ray.address})" if self.ray else f"{settings.threads} thread(s)"
        )
        budgets = [f"{settings.steps:,} steps"] if settings.steps else []
        budgets += [f"{settings.minutes:g} minutes"] if settings.minutes else []
        sticky = ", sticky actions " + (f"{settings.sticky:g}" if settings.sticky else "off")
        return [
            f"Game: {settings.game}{sticky if 'sticky' in self.game.kind.options else ''}.",
            f"Preset: {settings.preset}, on {workers} of {settings.envs_per_thread} game(s), "
            f"learning rate {settings.initial_rate:.3g}.",
            f"Budget: {' or '.join(budgets)}. Ctrl-C saves and stops.",
            f"Run folder: {self.folder.path}",
            *self.notes,
        ]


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
    _check_preset(model.spec, given.get("preset", model.spec.preset), model.path)
    settings = Settings(**inherited | given | {"init_from": model.path.absolute()})
    check_fits(model.spec, settings, model.path)
    taken = ", ".join(
        f"{name} = {str(value).lower() if type(value) is bool else value}"
        for name, value in inherited.items()
        if name not in given
    )
    notes = [f"Starting from {model.path}. {model.note}".strip()]
    return settings, notes + [f"Taken from the model: {taken}."] * bool(taken)


def without_outdone(file: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A file's settings, without those from which the flags have taken all effect."""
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
            return without_outdone({k: v for k, v in file.items() if k != error.setting}, changes)
    return file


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
    variants = Settings(preset=preset).variants
    if ("textbook" in variants, "lstm" in variants) != (spec.preset == "textbook", spec.recurrent):
        raise InputError(f"{source} does not fit the {preset} preset. Use --preset {spec.preset}.")


def _check_same_game(trained: str, wanted: str, source: object) -> None:
    """The module may differ, and a Python function's game can be told only by its spaces."""
    ids = {game.rpartition(":")[2] for game in (trained, wanted)}
    if len(ids) > 1 and not any(game.startswith("<") for game in ids):
        raise InputError(f"{source} was trained with game = {trained}. Use the same.")


def _says_sticky(game: object) -> bool:
    """An Atari id with a version, such as Breakout-v5, also decides the sticky actions."""
    return "-v" in str(game).lower()
