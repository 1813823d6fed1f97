"""A3C for Atari Breakout on Keras 3 and TensorFlow 2. The names in `__all__` are the public API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from breakout.agent.agent import Agent
    from breakout.api import evaluate, load_agent, record, resume, train
    from breakout.config import Settings
    from breakout.errors import InputError, RunError
    from breakout.playback.evaluation import Evaluation
    from breakout.reports.events import Progress
    from breakout.training.launch import TrainingResult

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Evaluation",
    "InputError",
    "Progress",
    "RunError",
    "Settings",
    "TrainingResult",
    "evaluate",
    "load_agent",
    "record",
    "resume",
    "train",
]

_HOMES = {
    "Agent": "agent.agent",
    "Evaluation": "playback.evaluation",
    "InputError": "errors",
    "Progress": "reports.events",
    "RunError": "errors",
    "Settings": "config",
    "TrainingResult": "training.launch",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` does not wait for TensorFlow.
    if name not in __all__:
        raise AttributeError(f"module 'breakout' has no attribute {name!r}")
    return getattr(importlib.import_module(f"breakout.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
