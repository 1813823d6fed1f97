"""Checks the installed packages without importing them."""

import importlib.util
import re
from pathlib import Path

from breakout.errors import InputError
from breakout.files import bundled_path
from breakout.machine import installed_version

# Each distribution's module and oldest version, as in pyproject.toml.
REQUIRED = {
    "tensorflow": ("tensorflow", "2.21"),
    "keras": ("keras", "3.14"),
    "gymnasium": ("gymnasium", "1.2"),
    "ale-py": ("ale_py", "0.12.1"),
    "numpy": ("numpy", "2.2"),
    "scikit-image": ("skimage", "0.25"),
    "scipy": ("scipy", "1.14"),
    "tensorboard": ("tensorboard", "2.21"),
    "h5py": ("h5py", "3.11"),
    "click": ("click", "8.2"),
    "rich": ("rich", "13.9"),
    "filelock": ("filelock", "3.15"),
    "tomli-w": ("tomli_w", "1.0"),
    "packaging": ("packaging", "24.0"),
    "av": ("av", "14.0"),
    "pillow": ("PIL", "10.1"),
    "pygame-ce": ("pygame", "2.5"),
    "matplotlib": ("matplotlib", "3.9"),
}


def pins_path() -> Path:
    return bundled_path("requirements.txt")


def install_line() -> str:
    return f'python -m pip install -r "{pins_path()}"'


def problem_with(package: str) -> str | None:
    module, oldest = REQUIRED[package]
    if importlib.util.find_spec(module) is None:
        return f"{package} is not installed"
    # Another distribution, such as tensorflow-cpu, may provide the module.
    version = installed_version(package)
    if version and _numbers(version) < _numbers(oldest):
        return f"{package} is {version}, and {oldest} or later is needed"
    return None


def require_packages() -> None:
    if problems := list(filter(None, map(problem_with, REQUIRED))):
        raise InputError(f"{'; '.join(problems)}. Run: {install_line()}")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
