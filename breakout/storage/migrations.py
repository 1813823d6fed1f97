"""Turns what an earlier release stored into today's form. No other module knows an old format."""

import contextlib
import statistics
from pathlib import Path
from typing import Any

from breakout.errors import InputError, NoEffectError
from breakout.settings import Settings
from breakout.storage.agent_spec import Weights


def upgrade_settings(given: dict[str, Any], version: int | None) -> dict[str, Any]:
    """Today's nearest settings. A file written by hand may have no version."""
    given = {name: value for name, value in given.items() if name != "clip_frames"}
    if given.get("optimizer") == "kingma_adam":
        given["optimizer"] = "adam"
    if version in (1, 2, 3, 4) and {"preset", "game"} <= given.keys():
        # A run's own file. What had not been added yet was off.
        given = {"delay": 0, "one_copy": False} | given
        if version < 4:
            off = {"epochs": 1, "standardise_advantages": False, "averaging": 0, "bfloat16": False}
            given = off | given
        if str(given.get("network", "")).isidentifier():  # A Python function's.
            given["network"] = f"<{given['network']}>"
        with contextlib.suppress(InputError):  # Whoever uses the settings reports that.
            given = _without_unused(given)
    return given


def _without_unused(given: dict[str, Any]) -> dict[str, Any]:
    """Settings that have no effect were once allowed."""
    try:
        Settings(**given)
    except NoEffectError as error:
        return _without_unused({k: v for k, v in given.items() if k != error.setting})
    return given


def upgrade_description(content: dict[str, Any], version: int) -> dict[str, Any]:
    """What a `.keras` file or a checkpoint says about its agent."""
    if version < 2:
        added = {"observation_shape": (4, 84, 84), "reward_scale": 1, "steps_per_second": 15}
        kind = "normalised" if content["normalised"] else "plain"
        kind = "recurrent" if content["recurrent"] else kind
        added["architecture"] = format_1_architecture(kind, len(content["actions"]))
        content = content | added
    if version < 3:
        numbered = content["game"]["pipeline"] == "gymnasium"
        space = {"kind": "OneChoice", "start": int(content["actions"][0]) if numbered else 0}
        game = content["game"] | {"env_kwargs": {}, "stacks_pictures": False}
        content = content | {"game": game, "action_space": space}
    if version < 4:
        off = dict.fromkeys(("one_copy", "shrinks_pictures", "stretches_controls"), False)
        content = content | {"game": content["game"] | off, "deviation_scale": None}
    return content


def upgrade_optimizer(name: str, state: Weights) -> tuple[str, Weights]:
    renamed = {
        key.replace("/mean/", "/momentum/").replace("/square/", "/velocity/"): array
        for key, array in state.items()
    }
    return "adam" if name == "kingma_adam" else name, renamed


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, a checkpoint had one hash for all of the user's code."""
    state = dict(state)
    if fingerprint := state.pop("fingerprint", None):
        state["hashes"] = {"all": [fingerprint]}
    return state


def upgrade_monitor_rows(rows: list[dict[str, float]]) -> list[dict[str, float]]:
    """Version 1 had no column for the mean of the last 100 games."""
    scores = [row["r"] for row in rows]
    return [
        row if "mean" in row else row | {"mean": statistics.fmean(scores[max(0, end - 100) : end])}
        for end, row in enumerate(rows, 1)
    ]


def upgrade_model(model: Any) -> None:
    """In format 1, the last of the layers that prepare an observation had another name."""
    layers = {layer.name: layer for layer in model.layers}
    if ends := [layers[name] for name in ("prepared", "motion", "channels_last") if name in layers]:
        ends[0].name = "prepared"


def format_1_architecture(kind: str, actions: int) -> str:
    """Checkpoints of format 1 and the chapter's files hold only weights. This is their network.

    It is kept as data, so that editing `network.py` does not change what those files mean.
    """
    template = Path(__file__).with_name("format_1").joinpath(f"{kind}.json").read_text()
    return template.replace('"ACTIONS"', str(actions)).replace('"LSTM_INPUTS"', str(257 + actions))
