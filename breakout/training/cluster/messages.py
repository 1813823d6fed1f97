"""What the driver and an actor say to each other."""

from typing import Any, NamedTuple

from breakout.games.spec import Array
from breakout.settings import Settings
from breakout.storage.agent_spec import AgentSpec, Weights
from breakout.training.progress import RolloutReport


class Job(NamedTuple):
    settings: Settings
    spec: AgentSpec
    weights: Weights
    code: bytes  # The user's functions by role, pickled, since they may import TensorFlow.
    launch: int
    number: int


class Gradients(NamedTuple):
    arrays: Any
    rate: float
    updates: int  # How many the weights had had.


class Failure(NamedTuple):
    cause: str
    diverged: bool


Message = Gradients | RolloutReport | Failure | None  # None only asks for the weights.


class Reply(NamedTuple):
    keep_going: bool
    rate: float
    weights: list[Array]  # Those that learn.
    acting: Weights  # Before a rollout, the agent's own, where they differ from those.
    updates: int
