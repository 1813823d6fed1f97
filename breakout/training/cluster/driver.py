"""The driver's side: starts actors, serves their requests, and replaces those that fail."""

import collections
import functools
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import ray

from breakout.a3c.shared_model import SharedModel
from breakout.errors import DivergedError, InputError, RunError
from breakout.reports.events import average_metrics
from breakout.settings.settings import MAX_THREADS
from breakout.storage.agent_spec import AgentSpec
from breakout.threads import sign_of_life
from breakout.training.cluster.actor import Actor
from breakout.training.cluster.connection import Connection
from breakout.training.cluster.messages import Failure, Gradients, Job, Message, Reply
from breakout.training.plan import Plan
from breakout.training.progress import Counters, RolloutReport
from breakout.training.saving import Saver

STALENESS_PER_ACTOR = 4  # The default bound.
MAX_FAILURES = 3  # In a row, where an actor that lasts for HEALTHY_ROLLOUTS ends the row.
HEALTHY_ROLLOUTS = 20
PLACEMENT_WARNING_SECONDS = 15


class _ActorLostError(Exception):
    pass


class Driver:
    def __init__(
        self,
        plan: Plan,
        connection: Connection,
        spec: AgentSpec,
        shared: SharedModel,
        saver: Saver,
        counters: Counters,
        warn: Callable[[str], None],
    ) -> None:
        self._settings, self._launch, self._spec = plan.settings, plan.state.launches, spec
        self._shared, self._saver, self._counters, self._warn = shared, saver, counters, warn
        assert plan.options.ray
        _, actors, bound = plan.options.ray
        cpus = connection.wait_until_checked()
        if (actors or 1) > cpus:
            raise InputError(f"The cluster has {cpus} CPU(s), one per actor. Lower --actors.")
        self._actors = actors or min(cpus, MAX_THREADS)
        self._bound = STALENESS_PER_ACTOR * self._actors if bound is None else bound
        # The nodes need not have the user's files, so the functions themselves travel.
        code = {role: plan.options.code.load(role) for role in ("loss", "returns")}
        self._pickled_code = ray.cloudpickle.dumps(code)
        # Ray ends an actor whose last handle is dropped ("lost reference to actor"), so keep all.
        self._handles: list[Any] = []
        self._numbers = itertools.count(1)  # Each actor, replacements too, plays its own seeds.
        self._placed: set[int] = set()
        self._rollouts = collections.Counter[int]()  # Of the actor that is now in each place.
        self._updating = threading.Lock()  # No update may come between a check and its own.

    def jobs(self) -> dict[str, Callable[[], None]]:
        """What each of the driver's threads is to run: one for each actor."""
        return {f"actor {i}": functools.partial(self._keep_filled, i) for i in range(self._actors)}

    def _keep_filled(self, place: int) -> None:
        failures = 0
        while self._counters.fraction_done() < 1:
            actor = ray.remote(num_cpus=1)(Actor).remote()
            self._handles.append(actor)
            self._rollouts[place] = 0
            try:
                self._wait_for_a_node(actor, place)
                self._serve(actor, place)
            except CancelledError:
                return
            except _ActorLostError as cause:
                ray.kill(actor)
                self._placed.discard(place)
                healthy = self._rollouts[place] >= HEALTHY_ROLLOUTS
                failures = 1 if healthy else failures + 1
                if failures == MAX_FAILURES:
                    raise RunError(
                        f"actor {place} failed {failures} times in a row: {cause}"
                    ) from cause
                self._warn(f"actor {place} was lost, and is being replaced: {cause}")

    def _wait_for_a_node(self, actor: Any, place: int) -> None:
        placed = actor.placed.remote()
        if not self._arrives(placed, PLACEMENT_WARNING_SECONDS):
            self._warn(f"No free CPU for actor {place}. The run goes on without it until one is.")
            while not self._arrives(placed, self._settings.stall_seconds):
                if not self._placed:
                    raise RunError("the cluster has no free CPU left for any actor.")
        self._placed.add(place)

    def _serve(self, actor: Any, place: int) -> None:
        """Answer one actor until the run is over."""
        shared = self._shared
        agent, number = (self._spec, self._saver.weights()), next(self._numbers)
        job = Job(self._settings, *agent, self._pickled_code, self._launch, number)
        call, metrics = actor.start.remote(job), list[dict[str, float]]()
        while True:
            request = self._receive(call)
            if isinstance(request, Failure):
                raise (
                    DivergedError("The loss")
                    if request.diverged
                    else _ActorLostError(request.cause)
                )
            with self._updating:
                if isinstance(request, Gradients):
                    metrics.append(self._apply(request))
                weights, updates = [weight.numpy() for weight in shared.snapshot()], shared.updates
            if isinstance(request, RolloutReport):
                del request.metrics["gradient_staleness"]  # Only we can know it.
                request.metrics.update(average_metrics(metrics))
                self._counters.add(place, request)
                self._rollouts[place], metrics = self._rollouts[place] + 1, []
            keep_going = self._counters.keep_going()
            if not keep_going and not isinstance(request, Gradients):
                return
            differs = self._settings.averaging or self._spec.deviation_scale
            will_act = differs and not isinstance(request, Gradients)
            acting = self._saver.weights() if will_act else {}
            reply = Reply(keep_going, self._counters.learning_rate(), weights, acting, updates)
            call = actor.exchange.remote(reply)

    def _apply(self, gradients: Gradients) -> dict[str, float]:
        staleness = self._shared.updates - gradients.updates
        if staleness > self._bound:
            return {"dropped_gradients": 1}
        self._shared.apply(gradients.arrays, gradients.rate)
        return {"dropped_gradients": 0, "gradient_staleness": staleness}

    def _receive(self, call: Any) -> Message:
        if not self._arrives(call, self._settings.stall_seconds):
            raise _ActorLostError(f"it stalled for {self._settings.stall_seconds:g} s")
        try:
            request: Message = ray.get(call)
        except ray.exceptions.RayError as error:
            raise _ActorLostError(" ".join(str(error).split())[-300:]) from error
        return request

    def _arrives(self, call: Any, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            sign_of_life()
            if ray.wait([call], timeout=0.5)[0]:
                return True
            if self._counters.fraction_done() == 1:
                raise CancelledError
            if time.monotonic() > deadline:
                return False
