"""Agents at play: evaluation, the window and videos."""
