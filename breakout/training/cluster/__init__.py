"""Training on Ray, which is optional: this module does not import it.

The driver keeps the shared model. Each actor runs the ordinary `Worker` on a local copy, and
a thread in the driver relays that actor's requests to the model.
"""

import importlib.util
import os
import socket
import urllib.parse
from typing import Any, NamedTuple

from breakout.errors import InputError, NoEffectError
from breakout.machine import child_python_path, usable_cpus
from breakout.settings.settings import MAX_THREADS
from breakout.settings.values import Count


class RayOptions(NamedTuple):
    address: str
    actors: int | None
    max_staleness: int | None


def ray_options(
    address: str | None, actors: int | None, max_staleness: int | None, changes: dict[str, Any]
) -> RayOptions | None:
    """The flags for Ray, checked; or None, to train on threads."""
    if address is None:
        if actors is not None or max_staleness is not None:
            raise InputError("--actors and --max-staleness apply only on Ray. Add --ray local.")
        return None
    if changes.get("lookahead"):
        raise NoEffectError("lookahead", "Ray actors take their gradients at no forecast.")
    if changes.get("threads") is not None:
        raise InputError("On Ray the workers are actors. Use --actors, not --threads.")
    if actors is not None:
        actors = Count(1, MAX_THREADS).parse("actors", actors)
    if max_staleness is not None:
        max_staleness = Count(0).parse("max_staleness", max_staleness)
    if address == "local" and (actors or 0) > 2 * usable_cpus():
        raise InputError(
            f"Each actor loads its own TensorFlow, so this machine takes at most "
            f"{2 * usable_cpus()}. Lower --actors."
        )
    _check_reachable(address)
    if address == "local":  # Ray reads these as it is imported.
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_AUTH_MODE"] = "token"  # Or any user of this machine could run code as us.
        # Despite its name, this keeps Ray on loopback on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ["PYTHONPATH"] = child_python_path()
    return RayOptions(address, actors, max_staleness)


def _check_reachable(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    if importlib.util.find_spec("ray") is None:
        raise InputError('--ray needs Ray. Run: python -m pip install "ray>=2.52,<3"')
    if address in ("local", "auto"):
        return
    try:
        parts = urllib.parse.urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError as error:
        raise InputError(f"--ray takes local, auto or HOST:PORT, not {address!r}.") from error
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). "
            "Start one with `ray start --head`, or use --ray local."
        ) from error
