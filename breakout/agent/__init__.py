"""A trained agent, as users hold it."""

from breakout.agent.agent import Agent
from breakout.agent.opening import load

__all__ = ["Agent", "load"]
