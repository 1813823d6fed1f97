"""The actor's side: the ordinary worker, with the shared model behind a remote handle."""

import functools
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from breakout.a3c.shared_model import SharedModel
from breakout.agent import Agent
from breakout.games.batch import Games
from breakout.runtime import tf
from breakout.training.build_learner import Parts
from breakout.training.cluster.messages import Gradients, Job, Message, Reply


class RemoteModel(SharedModel):
    """A local copy that acts and gives snapshots. Its gradients go to the driver."""

    def __init__(self, *parts: Any, send: Callable[[Message], None]) -> None:
        super().__init__(*parts)
        self._send = send

    def apply(self, gradients: Any, rate: float) -> None:
        self._send(Gradients(tf.nest.map_structure(np.asarray, gradients), rate, self.updates))


class RemoteBudget:
    reply: Reply  # The driver's latest.

    def keep_going(self) -> bool:
        return self.reply.keep_going

    def learning_rate(self) -> float:
        return self.reply.rate


def work_remotely(
    job: Job, ask: Callable[[Message], Reply], games: Games, random: np.random.Generator
) -> None:
    def send(message: Message) -> None:
        """Each of the driver's replies renews the local copy."""
        budget.reply = reply = ask(message)
        parts.shared.updates = reply.updates
        agent.set_weights(reply.acting)
        for variable, value in zip(parts.learned, reply.weights, strict=True):
            variable.assign(value)

    agent, budget = Agent(job.spec, job.weights), RemoteBudget()
    shared_model = functools.partial(RemoteModel, send=send)
    parts = Parts(job.settings, agent, pickle.loads(job.code).get, 1, shared_model)
    send(None)
    parts.work(parts.worker(games, random), budget, send)
