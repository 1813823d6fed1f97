"""The driver's side: starts actors, serves their requests, and replaces those that fail."""

import functools
import itertools
import time
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

import ray

from breakout.errors import DivergedError, InputError, RunError
from breakout.settings import MAX_THREADS
from breakout.training.cluster.actor import Actor, Failure, Gradients, Reply, Request
from breakout.training.cluster.connection import Connection
from breakout.training.counters import RolloutReport
from breakout.training.plan import Plan

if TYPE_CHECKING:  # Ray starts first, while these load TensorFlow.
    from breakout.training.pool import Job, RunHandle
    from breakout.training.train import Trainer

STALENESS_PER_ACTOR = 4  # The default bound.
MAX_FAILURES = 3  # In a row, where an actor that lasts for HEALTHY_ROLLOUTS ends the row.
HEALTHY_ROLLOUTS = 20
PLACEMENT_WARNING_SECONDS = 15


class _ActorLostError(Exception):
    pass


class Driver:
    def __init__(self, plan: Plan) -> None:
        """Starts connecting in the background."""
        assert plan.ray
        self._launch, self._options = plan.state.launches, plan.ray
        self._connection = Connection(plan.ray.address, plan.ray.actors)
        self.close = self._connection.close  # Disconnecting also ends the actors.
        # Ray ends an actor whose last handle is dropped ("lost reference to actor"), so keep all.
        self._handles: list[Any] = []
        self._numbers = itertools.count(1)  # Each actor, replacements too, plays its own seeds.
        self._placed: set[int] = set()

    def jobs(self, trainer: "Trainer") -> "dict[str, Job]":
        """What each of the driver's threads is to run: one for each actor."""
        _, actors, bound = self._options
        cpus = self._connection.wait_until_checked()
        if (actors or 1) > cpus:
            raise InputError(f"The cluster has {cpus} CPU(s), one per actor. Lower --actors.")
        actors = actors or min(cpus, MAX_THREADS)
        self._bound = STALENESS_PER_ACTOR * actors if bound is None else bound
        self._model, self._warn, self._weights = trainer.model, trainer.warn, trainer.saver.weights
        self._spec, self._settings = trainer.agent.spec, trainer.settings
        return {f"actor {i}": functools.partial(self._keep_filled, i) for i in range(actors)}

    def _keep_filled(self, place: int, run: "RunHandle") -> None:
        failures = 0
        while not run.is_over():
            actor = ray.remote(num_cpus=1)(Actor).remote()
            self._handles.append(actor)
            rollouts_before = run.rollouts
            try:
                self._wait_for_a_node(actor, place, run)
                self._serve(actor, run)
            except CancelledError:
                return
            except _ActorLostError as cause:
                ray.kill(actor)
                self._placed.discard(place)
                healthy = run.rollouts - rollouts_before >= HEALTHY_ROLLOUTS
                failures = 1 if healthy else failures + 1
                if failures == MAX_FAILURES:
                    raise RunError(f"{failures} times in a row. The last cause: {cause}") from cause
                self._warn(f"actor {place} was lost, and is being replaced: {cause}")

    def _wait_for_a_node(self, actor: Any, place: int, run: "RunHandle") -> None:
        placed = actor.placed.remote()
        if not self._arrives(placed, run, PLACEMENT_WARNING_SECONDS):
            self._warn(f"No free CPU for actor {place}. The run goes on without it until one is.")
            while not self._arrives(placed, run, self._settings.stall_seconds):
                if not self._placed:
                    raise RunError("the cluster has no free CPU left for any actor.")
        self._placed.add(place)

    def _serve(self, actor: Any, run: "RunHandle") -> None:
        """Answer one actor until the run is over."""
        agent, number = (self._spec, self._weights()), next(self._numbers)
        call = actor.start.remote(self._settings, agent, self._launch, number)
        while True:
            request, metrics = self._receive(call, run), {}
            if isinstance(request, Failure) and request.diverged:
                raise DivergedError("The loss")
            if isinstance(request, Failure):
                raise _ActorLostError(request.cause)
            if isinstance(request, Gradients):
                metrics = self._model.apply(*request, max_staleness=self._bound)
            fresh, version = self._model.snapshot()
            weights = [weight.numpy() for weight in fresh]
            if isinstance(request, RolloutReport):
                run.count(request)
            keep_going = run.keep_going()
            if not keep_going and not isinstance(request, Gradients):
                return
            reply = Reply(keep_going, run.learning_rate(), weights, version, metrics)
            call = actor.exchange.remote(reply)

    def _receive(self, call: Any, run: "RunHandle") -> Request:
        if not self._arrives(call, run, self._settings.stall_seconds):
            raise _ActorLostError(f"it stalled for {self._settings.stall_seconds:g} s")
        try:
            request: Request = ray.get(call)
        except ray.exceptions.RayError as error:
            raise _ActorLostError(" ".join(str(error).split())[-300:]) from error
        return request

    def _arrives(self, call: Any, run: "RunHandle", seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not run.aborted():
            if ray.wait([call], timeout=0.5)[0]:
                return True
            if run.is_over():
                break
            if time.monotonic() > deadline:
                return False
        raise CancelledError
