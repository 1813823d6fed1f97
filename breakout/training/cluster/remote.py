"""The actor's side: the ordinary worker, with the shared model behind a remote handle."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import Games
from breakout.runtime import tf
from breakout.training.build import Parts
from breakout.training.cluster.actor import Gradients, Job, Reply, Request
from breakout.training.worker_run import WorkerRun


class Remote:
    """The worker acts on a local copy of the model, which each of the driver's replies renews."""

    def __init__(self, job: Job, ask: Callable[[Request], Reply]) -> None:
        self._settings, self._ask = job.settings, ask
        self._agent = Agent(job.spec, job.weights)
        self._parts = Parts(job.settings, self._agent, pickle.loads(job.code), threads=1)
        self._parts.shared.apply = self._apply  # type: ignore[method-assign]

    def work(self, games: Games, random: np.random.Generator) -> None:
        self._send(None)
        worker = self._parts.worker(games, random)
        WorkerRun(worker, self, self._send, "textbook" in self._settings.variants).work()

    def keep_going(self) -> bool:
        return self._reply.keep_going

    def learning_rate(self) -> float:
        return self._reply.rate

    def _apply(self, gradients: Any, rate: float) -> None:
        arrays = tf.nest.map_structure(np.asarray, gradients)
        self._send(Gradients(arrays, rate, self._reply.updates))

    def _send(self, request: Request) -> None:
        self._reply = reply = self._ask(request)
        self._parts.shared.updates = reply.updates
        self._agent.set_weights(reply.averages)
        for variable, value in zip(self._parts.learned, reply.weights, strict=True):
            variable.assign(value)
