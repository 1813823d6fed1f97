"""What `test_cluster.py` runs, each inside network and process namespaces of its own."""

import fcntl
import ipaddress
import os
import signal
import socket
import struct
import sys
from pathlib import Path

import psutil

from tests.helpers import (
    MIXED_NETWORK,
    ROOT,
    TOY_FLAGS,
    has_saved_steps,
    monitor,
    run,
    scalars,
    start,
    summary,
    wait_until,
)

FLAGS = ["--game=toy_match", "--envs-per-thread=8", "--t-max=8", "--minibatches=2"]
FLAGS += ["--discount=0.5", "--eval-every=0"]


def start_cluster():
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_AUTH_MODE"] = "disabled"
    from ray.cluster_utils import Cluster

    return Cluster(shutdown_at_exit=False)


def add_node(cluster, *module_paths, **options):
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, (*module_paths, ROOT)))
    node = cluster.add_node(**{"num_cpus": 1, "include_dashboard": False} | options)
    del os.environ["PYTHONPATH"]
    return node


def lost_node(folder):
    cluster = start_cluster()
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    add_node(cluster, _system_config=quick)
    second = add_node(cluster)
    # The first steps are on threads.
    assert run(*FLAGS, "--steps=1", "--threads=1", "--run-dir", folder).returncode == 0
    process = start("resume", folder, "--ray", cluster.address, "--steps=1M")
    wait_until(lambda: len(monitor(folder)) > 8)
    cluster.remove_node(second, allow_graceful=False)
    games = len(monitor(folder))
    assert any("was lost" in line for line in process.stdout)
    assert any("goes on without it" in line for line in process.stdout)
    wait_until(lambda: len(monitor(folder)) > games + 100)
    wait_until(lambda: sum(row["r"] for row in monitor(folder)[-100:]) > 920)
    process.terminate()
    assert process.wait() == 143, process.stderr.read()
    assert summary(folder)["actors"] == 2
    assert summary(folder)["mean_score_100"] > 9


def private_ray(folder):
    (source := folder / "mine.py").write_text(MIXED_NETWORK)
    flags = ["--ray=local", "--actors=2", "--max-staleness=0", "--checkpoint-seconds=1"]
    flags += [f"--network={source}:mixed", "--preset=lstm"]
    flags += [f"--returns={ROOT}/examples/homework.py:returns"]
    os.environ["RAY_AUTH_MODE"] = "disabled"  # As it is by default before Ray 2.59.
    os.environ["HOME"] = str(folder)  # For the token.
    process = start(*FLAGS, *flags, "--run-dir", folder, start_new_session=True)
    wait_until(lambda: has_saved_steps(folder))
    source.unlink()
    wait_until(lambda: any(value for _, value in scalars(folder)["train/dropped_gradients"]))
    listening = [c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN"]
    assert len(listening) > 3
    (server,) = [p for p in living() if p.info["cmdline"][0].endswith("gcs_server")]
    assert server.environ()["RAY_AUTH_MODE"] == "token"
    for address in map(ipaddress.ip_address, listening):
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, listening

    def actors():
        return [p for p in living() if p.info["cmdline"][0].startswith("ray::Actor")]

    wait_until(lambda: len(actors()) == 2)
    victim = actors()[0]
    victim.kill()
    assert any("is being replaced" in line for line in process.stdout)
    wait_until(lambda: len(actors()) == 2 and victim not in actors())

    os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
    assert process.wait() == 130, process.stderr.read()
    wait_until(lambda: {p.pid for p in living()} == {1, os.getpid()})
    assert summary(folder)["actors"] == 2
    assert {value for _, value in scalars(folder)["train/gradient_staleness"]} == {0}

    steps = summary(folder)["steps"]
    assert run("resume", folder, "--steps", steps + 100, flags[-1]).returncode == 0
    assert summary(folder)["actors"] == 0
    assert summary(folder)["steps"] > steps


def continuous(folder):
    flags = ["--game=Pendulum-v1", "--ray=local", "--actors=1", "--steps=4000", "--eval-every=0"]
    os.environ["HOME"] = str(folder)
    done = run(*flags, "--run-dir", folder / "run")
    assert done.returncode == 0, done.stderr
    assert summary(folder / "run")["steps"] >= 4000


def unfit_clusters(folder):
    done = run("--ray=127.0.0.1:6379", "--run-dir", folder / "run")
    assert done.returncode == 2
    assert "No Ray cluster answers" in done.stderr

    broken, old = folder / "broken", folder / "old" / "keras-3.0.1.dist-info"
    broken.mkdir()
    (broken / "keras.py").write_text("raise OSError('the disk is on fire')")
    old.mkdir(parents=True)
    (old / "METADATA").write_text("Name: keras\nVersion: 3.0.1\n")
    flags = [flag for flag in TOY_FLAGS if "threads" not in flag]

    cluster = start_cluster()
    add_node(cluster, broken)
    done = run(*flags, "--ray", cluster.address, "--run-dir", folder / "failing")
    assert done.returncode == 1, done.stderr
    assert "3 times in a row" in done.stderr
    assert "the disk is on fire" in done.stderr

    node = add_node(cluster, old.parent)
    done = run(*flags, "--ray", cluster.address, "--run-dir", folder / "run")
    assert done.returncode == 2, done.stderr
    assert f"({node.node_id[:8]}) has keras 3.0.1" in done.stderr


def living():
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"]]


def bring_up_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not an isolated network"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    bring_up_loopback()
    globals()[sys.argv[1]](Path(sys.argv[2]))
    print(sys.argv[1], "passed")
