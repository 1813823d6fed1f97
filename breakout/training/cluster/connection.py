"""Starting or joining a Ray cluster, and checking that its nodes are fit to train."""

import contextlib
import importlib.metadata
import ipaddress
import logging
import threading
from concurrent.futures import Future, wait
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from breakout.errors import InputError, first_line
from breakout.machine import LIBRARIES, library_versions, usable_cpus
from breakout.threads import in_background

CONNECT_SECONDS = 60
CLOSE_SECONDS = 20


class Connection:
    def __init__(self, address: str, actors: int | None) -> None:
        self._address, self._actors = address, actors
        self._connected: Future[None] = Future()
        self._closing = threading.Event()
        # Linux ends a private Ray's processes with the thread that started them, so it stays.
        self._holder = in_background("ray", self._hold)

    def wait_until_checked(self) -> int:
        """Returns the cluster's number of CPUs."""
        futures = [self._connected, self._holder]
        if not wait(futures, CONNECT_SECONDS, "FIRST_COMPLETED").done:
            raise InputError(f"Ray ({self._address}) did not answer in {CONNECT_SECONDS} s.")
        if error := self._holder.exception() if self._holder.done() else None:
            raise InputError(f"Cannot use Ray ({self._address}): {first_line(error)}") from error
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        _check_versions(nodes)
        return sum(int(node["Resources"]["CPU"]) for node in nodes)

    def close(self) -> None:
        self._closing.set()
        # A private Ray that is still starting ends with this process; waiting would delay Ctrl-C.
        wait([self._holder], CLOSE_SECONDS if self._connected.done() else 2)

    def _hold(self) -> None:
        private = self._address == "local"
        if ray.is_initialized():
            raise RuntimeError("this process is already connected. Call ray.shutdown() first.")
        options: dict[str, Any] = {}
        if private:
            if not ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
                raise RuntimeError("it was imported earlier, and would listen on the network.")
            cpus = self._actors or usable_cpus()
            options = {"num_cpus": cpus, "num_gpus": 0, "include_dashboard": False}
            options["object_store_memory"] = 200_000_000 + 30_000_000 * cpus
        try:
            ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR, **options)
            self._connected.set_result(None)
            self._closing.wait()
        finally:
            with contextlib.suppress(Exception):
                ray.shutdown()


def _check_versions(nodes: list[dict[str, Any]]) -> None:
    # Nested, so that it is sent whole and runs even where this package is missing.
    def versions_here(names: tuple[str, ...]) -> dict[str, str]:
        found = {}
        with contextlib.suppress(ImportError, AttributeError):
            found["breakout-a3c"] = importlib.import_module("breakout").__version__
        for name in names:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                found[name] = importlib.metadata.version(name)
        return found

    task = ray.remote(num_cpus=0)(versions_here)
    pins = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
    answers = [task.options(scheduling_strategy=pin).remote(LIBRARIES) for pin in pins]
    for node, answer in zip(nodes, answers, strict=True):
        name = f"Node {node['NodeManagerAddress']} ({node['NodeID'][:8]})"
        try:
            theirs = ray.get(answer, timeout=CONNECT_SECONDS)
        except ray.exceptions.RayError as error:
            raise InputError(f"{name} did not report its versions: {error}") from error
        for package, ours in library_versions().items():
            if theirs.get(package) != ours:
                raise InputError(
                    f"{name} has {package} {theirs.get(package, 'missing')}, and this machine "
                    f"has {ours}. Install the same versions on every node."
                )
