"""The actor's side: the worker loop, with the shared model behind a remote handle."""

import queue
from typing import TYPE_CHECKING

from breakout.agent.decision import Decision
from breakout.agent.spec import AgentSpec, Weights
from breakout.config import Settings
from breakout.errors import DivergedError
from breakout.games.spec import Array
from breakout.threads import in_background
from breakout.training.cluster.messages import Failure, Gradients, Ready, Reply, Request
from breakout.training.pool import describe
from breakout.training.rollout_report import RolloutReport
from breakout.training.setup import action_random, open_games

if TYPE_CHECKING:
    from breakout.agent.agent import Agent
    from breakout.agent.forward import Tensors


class Actor:
    """Ray only lets the driver call the actor, so each call carries the reply to the last."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()

    def placed(self) -> None:
        """Returns once Ray has found this actor a node."""

    def start(
        self, settings: Settings, spec: AgentSpec, weights: Weights, launch: int, number: int
    ) -> Request:
        def work() -> None:
            try:
                games = in_background("games", lambda: open_games(settings, launch, number))
                from breakout.agent.agent import Agent
                from breakout.training.learner import Learner
                from breakout.training.worker import Worker

                agent = Agent(spec, weights)
                driver, random = RemoteDriver(agent, self), action_random(settings, launch, number)
                learner = Learner(agent, settings)
                worker = Worker(games.result(), driver, learner, spec, settings, random)
                driver.send(Ready())
                worker.work(driver)
            except Exception as error:
                self._requests.put(Failure(describe(error), isinstance(error, DivergedError)))

        in_background("worker", work)
        return self._requests.get()

    def exchange(self, reply: Reply) -> Request:
        self._replies.put(reply)
        return self._requests.get()

    def ask(self, request: Request) -> Reply:
        self._requests.put(request)
        return self._replies.get()


class RemoteDriver:
    """The worker's `Model` and `Run`. It acts on a local copy, which each update refreshes."""

    def __init__(self, agent: "Agent", actor: Actor) -> None:
        self._agent, self._actor = agent, actor
        self.version = 0

    def send(self, request: Request) -> None:
        self._reply = self._actor.ask(request)
        self._agent.set_weights(self._reply.weights)
        self.version = self._reply.version

    def decide(self, frames: Array, memory: Array) -> Decision:
        return self._agent.decide(frames, memory)

    def snapshot(self) -> "tuple[Tensors, int]":
        return self._agent.read(), self.version

    def apply(self, phase: int, gradients: "Tensors", rate: float, version: int) -> int | None:
        arrays = {name: gradient.numpy() for name, gradient in gradients.items()}
        self.send(Gradients(phase, arrays, rate, version))
        return self._reply.staleness

    def keep_going(self) -> bool:
        return self._reply.keep_going

    def aborted(self) -> bool:
        return False  # The driver kills its actors.

    def learning_rate(self) -> float:
        return self._reply.rate

    def report(self, report: RolloutReport) -> None:
        self.send(report)
