"""Facts about this computer and the packages installed on it."""

import importlib.metadata
import math
import os
from pathlib import Path

from breakout import __version__

LIBRARIES = ("tensorflow", "keras", "gymnasium", "ale-py", "numpy", "scikit-image")


def installed_version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def library_versions() -> dict[str, str | None]:
    return {"breakout-a3c": __version__} | {name: installed_version(name) for name in LIBRARIES}


def usable_cpus() -> int:
    """The CPUs that this process may really use, which in a container are fewer than it sees."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(cpus or 1, cgroup_quota())))


def cgroup_quota(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> float:
    """The tightest CPU quota on this process's Linux control group or any group above it."""
    groups = {Path()}
    for line in _read(membership).splitlines():
        group = Path(line.split(":", 2)[-1].lstrip("/"))
        groups |= {group, *group.parents}
    quotas = [math.inf]
    for group in groups:
        version_2 = _read(root / group / "cpu.max").split()
        version_1 = [_read(root / "cpu" / group / f"cpu.cfs_{x}_us") for x in ("quota", "period")]
        for limit in (version_2, version_1):
            # No limit is written as "max" or "-1".
            if len(limit) == 2 and all(number.isdigit() for number in limit):
                quotas.append(int(limit[0]) / int(limit[1]))
    return min(quotas)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
