"""What passes between an actor and the driver: plain values and NumPy arrays."""

from typing import NamedTuple

from breakout.agent.spec import Weights
from breakout.training.rollout_report import RolloutReport


class Ready(NamedTuple):
    """The actor has built its model and games, and wants the weights."""


class Gradients(NamedTuple):
    phase: int
    arrays: Weights
    rate: float
    version: int


class Failure(NamedTuple):
    cause: str
    diverged: bool


Request = Ready | Gradients | RolloutReport | Failure


class Reply(NamedTuple):
    keep_going: bool
    rate: float
    weights: Weights  # The trainable ones.
    version: int
    staleness: int | None  # Of the gradients just sent; None if they were dropped.
