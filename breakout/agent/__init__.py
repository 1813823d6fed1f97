"""A trained agent, as users hold it."""

from breakout.agent.agent import Agent, load

__all__ = ["Agent", "load"]
