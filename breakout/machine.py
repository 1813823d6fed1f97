"""Facts about this computer and the packages installed on it."""

import contextlib
import functools
import importlib.metadata
import os
import subprocess
import tomllib
from pathlib import Path

from breakout import __version__
from breakout.errors import InputError

LIBRARIES = ("tensorflow", "keras", "gymnasium", "ale-py", "numpy", "scikit-image")


def bundled_path(name: str) -> Path:
    """A file at the top of a checkout, which the wheel carries inside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).exists() else package.parent / name


def child_python_path() -> str:
    """A PYTHONPATH with which a process that we start imports this very package."""
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return os.pathsep.join(filter(None, paths))


INSTALL = f'python -m pip install -r "{bundled_path("requirements.txt")}"'


def installed_version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def require_packages() -> None:
    """Refuse a package that is too old. One that is missing is named when it is imported."""
    from packaging.requirements import Requirement  # noqa: PLC0415 - it may be the one missing.

    project = tomllib.loads(bundled_path("pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        version = installed_version(wanted.name)
        oldest = [limit for limit in wanted.specifier if limit.operator == ">="]
        if version and not all(limit.contains(version, prereleases=True) for limit in oldest):
            raise InputError(f"{wanted.name} is {version}, and {wanted} is needed. Run: {INSTALL}")


def library_versions() -> dict[str, str | None]:
    return {"breakout-a3c": __version__} | {name: installed_version(name) for name in LIBRARIES}


def code_version() -> dict[str, str | bool | None]:
    """This package's version and, in a clone, its commit and whether any file differs from that."""
    commit = edited = None
    if ((clone := Path(__file__).parents[1]) / ".git").exists():
        git = ["git", "--no-optional-locks", "-C", str(clone)]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):  # git is optional.
            run = functools.partial(subprocess.check_output, text=True, stderr=subprocess.DEVNULL)
            commit = run([*git, "rev-parse", "HEAD"]).strip()
            edited = bool(run([*git, "status", "--porcelain", "--untracked-files=no"]))
    return {"version": __version__, "commit": commit, "edited": edited}


def usable_cpus() -> int:
    """The CPUs that this process may really use, which in a container are fewer than it sees."""
    import loky  # noqa: PLC0415 - it may be missing too.

    return int(loky.cpu_count())


def cpu_flags() -> set[str]:
    """The words with which Linux describes the CPU, such as avx2. Other systems give none."""
    description = Path("/proc/cpuinfo")
    return set(description.read_text().split()) if description.exists() else set()
