"""What to call each group, so that no two are called the same."""

from pathlib import Path, PureWindowsPath
from typing import Any

from breakout.reports.groups import Group

_HOLD_PATHS = ("network", "loss", "returns")
_MOST_SETTINGS = 4  # A label with more would not fit a legend.


def label_groups(groups: list[Group]) -> list[str]:
    """A title. Groups that share one are told apart by their settings, or else their folders."""
    labels = []
    for group in groups:
        peers = [other for other in groups if _title(other) == _title(group)]
        words = spell_out(differing(group, peers))
        labels.append(", ".join([_title(group), *(words if len(words) <= _MOST_SETTINGS else [])]))
    unique = []
    for group, label in zip(groups, labels, strict=True):
        twins = [other.path for other, same in zip(groups, labels, strict=True) if same == label]
        unique.append(f"{label} ({_ending(group.path, twins)})" if len(twins) > 1 else label)
    return unique


def differing(group: Group, peers: list[Group]) -> dict[str, Any]:
    """The group's settings that not all of its peers share."""
    found = {}
    for key, value in group.settings.items():
        known = [peer for peer in peers if peer.has_config or key == "game"]
        if key != "name" and any(peer.settings.get(key) != value for peer in known):
            # A report is handed in, so it names no home folder. Windows's paths take both slashes.
            found[key] = PureWindowsPath(str(value)).name if key in _HOLD_PATHS else value
    twins = [peer for peer in peers if peer.settings == group.settings]
    if group.fingerprint and any(twin.fingerprint != group.fingerprint for twin in twins):
        found["fingerprint"] = group.fingerprint[:8]
    return found


def spell_out(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in settings.items()]


def _title(group: Group) -> str:
    """The run's name, or its game and preset, or else the name of its folder or file."""
    usual = [str(group.settings[key]) for key in ("game", "preset") if key in group.settings]
    title = (group.settings.get("name") or " ".join(usual)) if group.has_config else ""
    return str(title or group.path.resolve().name)


def _ending(path: Path, paths: list[Path]) -> str:
    """As few of the path's last parts as tell it from the others."""
    parts, length = path.resolve().parts, 1
    others = {other.resolve().parts for other in paths} - {parts}
    while any(other[-length:] == parts[-length:] for other in others):
        length += 1
    return "/".join(parts[-length:])
