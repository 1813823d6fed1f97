"""What to call each group, so that no two are called the same."""

from pathlib import Path
from typing import Any

from breakout.reports.groups import Changed, Group

_MOST_SETTINGS = 4  # A label with more would not fit a legend.


def label_groups(groups: list[Group]) -> list[str]:
    """What sets each apart: its title, then its settings, and if those do not, its folder."""
    titles = [_title(group, groups) for group in groups]
    drafts = []
    for group, title in zip(groups, titles, strict=True):
        peers = [other for other, same in zip(groups, titles, strict=True) if same == title]
        settings = differing(group, peers)
        settings.pop("fingerprint", None)  # A folder tells a reader more.
        words = spell_out(settings) if len(settings) <= _MOST_SETTINGS else []
        drafts.append([title, *words] if title else words)
    labels = []
    for group, words in zip(groups, drafts, strict=True):
        twins = [other.path for other, same in zip(groups, drafts, strict=True) if same == words]
        if len(twins) > 1:
            labels.append(_with_folder(words, group, twins))
        else:
            labels.append(", ".join(words) or _game_and_preset(group.first.settings))
    return labels


def differing(group: Group, peers: list[Group]) -> dict[str, Any]:
    """The group's settings that changed on the way, or that not all of its peers share."""
    run, others = group.first, [peer.first for peer in peers]
    found = {}
    for key, value in run.setup.items():
        known = [other.setup.get(key) for other in others if other.has_settings or key == "game"]
        if key != "name" and (isinstance(value, Changed) or any(x != value for x in known)):
            found[key] = value
    twins = [other for other in others if other.setup == run.setup]
    if run.fingerprint and any(twin.fingerprint != run.fingerprint for twin in twins):
        found["fingerprint"] = run.fingerprint[:8]
    return found


def spell_out(settings: dict[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in settings.items()]


def _title(group: Group, groups: list[Group]) -> str:
    """Its name, or its game and preset. Where none has a name, only as far as those differ."""
    if any(map(_name, groups)):
        return _name(group) or _game_and_preset(group.first.settings)
    return _game_and_preset(differing(group, groups))


def _name(group: Group) -> str:
    run = group.first
    return str(run.settings.get("name", "")) if run.has_settings else group.path.name


def _game_and_preset(settings: dict[str, Any]) -> str:
    return " ".join(str(settings[key]) for key in ("game", "preset") if key in settings)


def _with_folder(words: list[str], group: Group, twins: list[Path]) -> str:
    """Adds as few of the path's last parts as tell it from those of its twins."""
    parts, length = group.path.parts, 1
    others = {twin.parts for twin in twins} - {parts}
    while any(other[-length:] == parts[-length:] for other in others):
        length += 1
    folder = "/".join(parts[-length:])
    if group.path == group.first.path and len(group.runs) > 1:
        folder += f" and {len(group.runs) - 1} more"
    # A sweep's folder, such as init_from=a_model.keras, already names its setting.
    rest = [word for word in words if not folder.startswith(word.partition("=")[0] + "=")]
    return f"{', '.join(rest)} ({folder})" if rest else folder
