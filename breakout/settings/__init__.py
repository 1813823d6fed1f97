"""What the user chose, the presets, and validation. Imports no TensorFlow."""

from breakout.settings.settings import Settings

__all__ = ["Settings"]
