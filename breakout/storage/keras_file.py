"""The `.keras` file: Keras's own archive, plus one member that says how to play it."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from breakout.errors import InputError, check_format_version
from breakout.storage.agent_spec import AgentSpec, parse_spec
from breakout.storage.migrations import upgrade_description

FORMAT_VERSION = 4
MEMBER = "breakout_a3c.json"
MAX_BYTES = 100_000_000  # An agent takes 3 to 5 MB.
# Layers of Keras's own that wrap someone's code.
_WRAPPERS = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")


class Description(NamedTuple):
    spec: AgentSpec
    steps: int | None = None
    score: float | None = None


def add_description(path: Path, description: Description) -> None:
    spec, steps, score = description
    content = {"format_version": FORMAT_VERSION, **spec.to_store()}
    del content["architecture"]  # The archive has its own.
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(MEMBER, json.dumps(content | {"steps": steps, "score": score}, indent=2))


def check_archive(archive: zipfile.ZipFile, limit: int = MAX_BYTES) -> None:
    """Read every member through its checksum, unless that would unpack too much."""
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise InputError(f"{archive.filename} unpacks to over {limit:,} bytes, so it is no agent.")
    if archive.testzip():
        raise zipfile.BadZipFile("a checksum is wrong")


def read_description(path: Path, like: AgentSpec | None = None) -> Description:
    """Check the whole archive and read its description, or take `like` for that."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive)
            check_architecture(archive.read("config.json").decode(), path)
            if like:
                return Description(like)
            if MEMBER not in archive.namelist():
                raise InputError(
                    f"{path} is not a breakout-a3c agent: it does not say which game it plays. "
                    "If plain Keras saved it, name the agent that it came from: "
                    f"convert {path} --like MODEL --out FILE.keras"
                )
            content = json.loads(archive.read(MEMBER))
        check_format_version(content.get("format_version"), FORMAT_VERSION, path)
        content = upgrade_description(content, content["format_version"])
        steps, score = content["steps"], content["score"]
        return Description(parse_spec(content), steps, None if score is None else float(score))
    except InputError:
        raise
    except Exception as error:  # A damaged archive fails in many ways.
        raise InputError(f"{path} is cut short or damaged ({error}). Copy it again.") from error


def check_architecture(architecture: str, source: object) -> None:
    """Refuse a network that is not made of Keras's own parts, since opening it would run code."""

    def check(part: dict[str, Any]) -> dict[str, Any]:
        name, registered = part.get("class_name"), str(part.get("registered_name"))
        if "module" in part and name:
            own = str(part["module"]).partition(".")[0] == "keras" and ">" not in registered
            if name in _WRAPPERS or not own:
                raise InputError(
                    f"{source} uses {part['config'] if name == 'function' else name}, which would "
                    "not open in Keras's safe mode without its source. "
                    "Use keras.layers and keras.ops, which do."
                )
        return part

    # How a model was compiled is left out, since that is never loaded.
    model = json.loads(architecture) | {"compile_config": None}
    json.loads(json.dumps(model), object_hook=check)
