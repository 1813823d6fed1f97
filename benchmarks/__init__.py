"""Checks of speed, memory and endurance. Run them from the project's root with `python -m`."""
