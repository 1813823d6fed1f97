"""A3C for Atari Breakout on Keras 3 and TensorFlow 2. The names in `__all__` are the public API."""

import importlib
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, RunError

if TYPE_CHECKING:
    from breakout.agent import Agent
    from breakout.api import (
        TrainingResult,
        compare,
        evaluate,
        load_agent,
        plot,
        record,
        resume,
        train,
    )
    from breakout.playback.evaluation import Evaluation
    from breakout.reports.comparison import Comparison
    from breakout.reports.events import Progress
    from breakout.settings import Settings

__version__ = "0.2.0"
__all__ = ["Agent", "Evaluation", "InputError", "Progress", "RunError", "Settings"]
__all__ += ["TrainingResult", "evaluate", "load_agent", "record", "resume", "train"]
__all__ += ["Comparison", "compare", "plot"]

_NEED_TENSORFLOW = {"Agent": "agent", "Evaluation": "playback.evaluation"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` waits for nothing.
    if name not in __all__:
        raise AttributeError(f"module 'breakout' has no attribute {name!r}")
    return getattr(importlib.import_module(f"breakout.{_NEED_TENSORFLOW.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
