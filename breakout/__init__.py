"""A3C for Atari Breakout on Keras 3 and TensorFlow 2. The names in `__all__` are the public API."""

import importlib
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, RunError

if TYPE_CHECKING:
    from breakout.agent import Agent
    from breakout.api.playing import evaluate, load_agent, record
    from breakout.api.results import compare, plot
    from breakout.api.training import resume, train
    from breakout.playback.evaluation import Evaluation
    from breakout.reports.comparison import Comparison
    from breakout.reports.events import Progress
    from breakout.settings import Settings
    from breakout.training.launch import TrainingResult

__version__ = "0.4.0"
__all__ = ["Agent", "Evaluation", "InputError", "Progress", "RunError", "Settings"]
__all__ += ["TrainingResult", "evaluate", "load_agent", "record", "resume", "train"]
__all__ += ["Comparison", "compare", "plot"]

_MODULES = {
    "api.training": ("train", "resume"),
    "api.playing": ("evaluate", "load_agent", "record"),
    "api.results": ("compare", "plot"),
    "agent": ("Agent",),
    "playback.evaluation": ("Evaluation",),
    "reports.comparison": ("Comparison",),
    "reports.events": ("Progress",),
    "settings": ("Settings",),
    "training.launch": ("TrainingResult",),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` waits for nothing.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"breakout.{module}"), name)
    raise AttributeError(f"module 'breakout' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
