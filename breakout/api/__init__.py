"""What scripts, notebooks and the command line call.

This is the door: each function checks its input, and only then loads TensorFlow.
"""

import importlib
from typing import Any

from breakout.threads import interruptibly


def load(module: str) -> Any:
    """Import off the main thread, since Ctrl-C in TensorFlow's import would leave it broken."""
    return interruptibly(lambda: importlib.import_module(f"breakout.{module}"))
