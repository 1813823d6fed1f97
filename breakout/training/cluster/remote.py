"""The actor's side: the worker loop, with the shared model behind a remote handle."""

from collections.abc import Callable

import numpy as np

from breakout.a3c.learner import Metrics, Tensors
from breakout.a3c.rollout import Rollout
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Worker
from breakout.agent import Agent
from breakout.games.batch import Games
from breakout.settings import Settings
from breakout.storage.spec import AgentSpec, Weights
from breakout.training.build import ready_learner
from breakout.training.cluster.actor import Gradients, Reply, Request
from breakout.training.pool import summarise

Ask = Callable[[Request], Reply]


class Remote(SharedModel):
    """The worker's model and its `Run`. It acts on a local copy, which each reply refreshes."""

    def __init__(self, settings: Settings, agent: tuple[AgentSpec, Weights], ask: Ask) -> None:
        super().__init__(Agent(*agent).network, settings)
        self._settings, self._ask = settings, ask
        self._confidence = np.zeros(settings.envs_per_thread)

    def work(self, games: Games, random: np.random.Generator) -> None:
        worker = Worker(games, self, ready_learner(self, self._settings), self._settings, random)
        self.send(None)
        worker.work(self)

    def send(self, request: Request) -> None:
        self._reply = self._ask(request)
        for variable, value in zip(self.network.variables, self._reply.weights, strict=True):
            variable.assign(value)
        self.version = self._reply.version

    def apply(
        self, phase: int, gradients: Tensors, rate: float, version: int, max_staleness: int = -1
    ) -> Metrics:
        self.send(Gradients(phase, [gradient.numpy() for gradient in gradients], rate, version))
        return self._reply.metrics

    def keep_going(self) -> bool:
        return self._reply.keep_going

    def aborted(self) -> bool:
        return False  # The driver kills its actors.

    def learning_rate(self) -> float:
        return self._reply.rate

    def report(self, rollout: Rollout, metrics: list[Metrics]) -> None:
        self.send(summarise(rollout, metrics, self._confidence))
