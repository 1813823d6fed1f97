"""From whatever a user names as MODEL to a checked file."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from breakout.errors import InputError
from breakout.games.environments import GivenGame, allow
from breakout.machine import bundled_path
from breakout.storage import foreign, keras_file
from breakout.storage.files import PathLike, local_path
from breakout.storage.seeds_folder import holds_seeds, read_seeds, seed_folder
from breakout.storage.spec import AgentSpec, Weights
from breakout.storage.textbook_file import read_textbook_agent

SHIPPED_AGENT = "models/breakout.keras"


@dataclass(frozen=True)
class ModelFile:
    path: Path
    spec: AgentSpec
    note: str = ""  # What had to be guessed, for the user to read.
    weights: Weights | None = None  # Read already, from a file that Keras 3 cannot open.


def open_model(
    model: PathLike | None = None,
    anti_aliasing: bool | None = None,
    like: PathLike | None = None,
    game: GivenGame | None = None,
) -> ModelFile:
    """Find and check a `.keras` file, a run folder, an `.h5` file or, for None, the shipped one.

    `like` is a model whose description goes for a file that plain Keras saved.
    """
    file = _open(model, anti_aliasing, like)
    spec = dataclasses.replace(file.spec, game=allow(file.spec.game, game))
    return dataclasses.replace(file, spec=spec)


def _open(model: PathLike | None, anti_aliasing: bool | None, like: PathLike | None) -> ModelFile:
    path = bundled_path(SHIPPED_AGENT) if model is None else local_path(model)
    if path.is_dir():
        if holds_seeds(path):
            example = seed_folder(path, read_seeds(path)[0][0])
            raise InputError(f"{path} holds a run for each seed. Name one, such as {example}.")
        if not (path / "model.keras").exists():
            raise InputError(f"{path} {foreign.what_a_folder_is(path)}")
        path /= "model.keras"
    if _first_bytes(path).startswith(b"\x89HDF"):
        if like is not None:
            raise InputError(f"--like is for a .keras file, and {path} needs none. Leave it out.")
        spec, weights, note = read_textbook_agent(path, anti_aliasing)
        return ModelFile(path, spec, note, weights)

    spec = keras_file.read_description(path, None if like is None else open_model(like).spec).spec
    if anti_aliasing not in (None, spec.game.anti_aliasing):
        if spec.game.pipeline != "textbook":
            raise InputError(f"Anti-aliasing applies only to textbook agents, and not to {path}.")
        game = dataclasses.replace(spec.game, anti_aliasing=bool(anti_aliasing))
        spec = dataclasses.replace(spec, game=game)
    return ModelFile(path, spec)


def _first_bytes(path: Path) -> bytes:
    """Of a file that may be an agent, whatever its name."""
    if not path.is_file():
        raise InputError(foreign.what_is_missing(path))
    if path.stat().st_size > keras_file.MAX_BYTES:
        raise InputError(f"{path} is over {keras_file.MAX_BYTES:,} bytes, so it is no agent.")
    try:
        with path.open("rb") as file:
            start = file.read(100)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if what := foreign.what_a_file_is(path, start):
        raise InputError(f"{path} {what}")
    return start
