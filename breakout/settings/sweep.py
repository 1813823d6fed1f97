"""`--sweep`: one setting, and the values to try."""

from typing import Any

from breakout.errors import InputError
from breakout.settings.settings import check_names


def parse_sweep(sweep: Any) -> tuple[str, list[Any]]:
    """From "learning_rate=1e-4,3e-4", or in Python from {"learning_rate": [1e-4, 3e-4]}."""
    if isinstance(sweep, str) and "=" in sweep:
        name, _, text = sweep.partition("=")
        words = [word.strip() for word in text.split(",") if word.strip()]
        values = [{"true": True, "false": False}.get(word.lower(), word) for word in words]
        sweep = {name.strip(" -").replace("-", "_"): values}
    match list(sweep.items()) if isinstance(sweep, dict) else None:
        case [("seed", _)]:
            raise InputError("To try several seeds, give --seeds.")
        case [(name, values)] if hasattr(values, "__len__") and len(values):
            check_names([name])
            return name, list(values)
    raise InputError(f"sweep must be like learning_rate=1e-4,3e-4,1e-3, not {sweep!r}.")
