"""What Ray runs on each node: a mailbox between the driver and the worker's thread."""

import queue
from typing import Any, NamedTuple

from breakout.errors import DivergedError, describe
from breakout.games.spec import Array
from breakout.settings import Settings
from breakout.storage.agent_spec import AgentSpec, Weights
from breakout.threads import in_background
from breakout.training.counters import RolloutReport
from breakout.training.setup import action_random, open_games


class Job(NamedTuple):
    settings: Settings
    spec: AgentSpec
    weights: Weights
    code: bytes  # The user's functions, pickled, since they may import TensorFlow.
    launch: int
    number: int


class Gradients(NamedTuple):
    arrays: Any
    rate: float
    updates: int  # How many the weights had had.


class Failure(NamedTuple):
    cause: str
    diverged: bool


Request = Gradients | RolloutReport | Failure | None  # None only asks for the weights.


class Reply(NamedTuple):
    keep_going: bool
    rate: float
    weights: list[Array]  # Those that learn.
    averages: Weights  # With averaging, and before a rollout: those that act.
    updates: int


class Actor:
    """Ray only lets the driver call the actor, so each call carries the reply to the last."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()

    def placed(self) -> None:
        """Returns once Ray has found this actor a node."""

    def start(self, job: Job) -> Request:
        def work() -> None:
            try:
                key = job.launch, job.number
                games = in_background(
                    "games", lambda: open_games(job.settings, job.spec.game, *key)
                )
                # This process's door: TensorFlow loads while the games open.
                from breakout.training.cluster.remote import Remote  # noqa: PLC0415

                Remote(job, self._ask).work(games.result(), action_random(job.settings, *key))
            except Exception as error:
                self._requests.put(Failure(describe(error), isinstance(error, DivergedError)))

        in_background("worker", work)
        return self._requests.get()

    def exchange(self, reply: Reply) -> Request:
        self._replies.put(reply)
        return self._requests.get()

    def _ask(self, request: Request) -> Reply:
        self._requests.put(request)
        return self._replies.get()
