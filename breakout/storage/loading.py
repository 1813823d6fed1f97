"""From whatever a user names as MODEL to a checked file."""

from dataclasses import dataclass, replace
from pathlib import Path

from breakout.errors import InputError
from breakout.machine import bundled_path
from breakout.storage import foreign, keras_file
from breakout.storage.agent_spec import AgentSpec, Weights
from breakout.storage.files import PathLike, local_path
from breakout.storage.sweep_folder import runs_in
from breakout.storage.textbook_file import read_textbook_agent

SHIPPED_AGENT = "models/breakout.keras"


@dataclass(frozen=True)
class ModelFile:
    path: Path
    spec: AgentSpec
    note: str = ""  # What had to be guessed, for the user to read.
    weights: Weights | None = None  # Read already, from a file that Keras 3 cannot open.
    steps: int | None = None  # As noted in it.
    score: float | None = None


def open_model(
    model: PathLike | None = None, anti_aliasing: bool | None = None, like: PathLike | None = None
) -> ModelFile:
    """Find and check a `.keras` file, a run folder, an `.h5` file or, for None, the shipped one.

    `like` is a model whose description goes for a file that plain Keras saved.
    """
    path = bundled_path(SHIPPED_AGENT) if model is None else local_path(model)
    if runs := runs_in(path):
        raise InputError(f"{path} holds a run for each seed. Name one, such as {runs[0]}.")
    if (path / "model.keras").exists():
        path /= "model.keras"
    start = _first_bytes(path)
    if start.startswith(b"\x89HDF"):
        if like is not None:
            raise InputError(f"--like is for a .keras file, and {path} needs none. Leave it out.")
        spec, weights, note = read_textbook_agent(path, anti_aliasing)
        return ModelFile(path, spec, note, weights)
    if not {"config.json", keras_file.MEMBER} & set(foreign.members(path)):
        raise InputError(foreign.what_it_is(path, start))

    model_for_spec = None if like is None else open_model(like).spec
    spec, steps, score = keras_file.read_description(path, model_for_spec)
    if anti_aliasing not in (None, spec.game.anti_aliasing):
        if "anti_aliasing" not in spec.game.kind.options:
            raise InputError(f"Anti-aliasing applies only to textbook agents, and not to {path}.")
        spec = replace(spec, game=replace(spec.game, anti_aliasing=bool(anti_aliasing)))
    return ModelFile(path, spec, steps=steps, score=score)


def _first_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(foreign.what_it_is(path))
    if path.stat().st_size > keras_file.MAX_BYTES:
        raise InputError(f"{path} is over {keras_file.MAX_BYTES:,} bytes, so it is no agent.")
    try:
        with path.open("rb") as file:
            return file.read(100)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
