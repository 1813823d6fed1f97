"""One timed run for `speed.py`: the emulator alone, a preset, or `fast` on a private Ray."""

import collections
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import breakout
from breakout.machine import usable_cpus
from breakout.reports.events import average_metrics

WARM_UP_SECONDS = 4


def emulator(seconds: float) -> dict[str, Any]:
    """ale-py's vector environment, one per core so that none waits for another: the limit."""
    from ale_py import AtariVectorEnv

    envs = [AtariVectorEnv("breakout", 16, num_threads=1) for _ in range(usable_cpus())]
    for env in envs:
        env.reset()

    def play_at_random(env: AtariVectorEnv) -> int:
        steps = 0
        while time.time() < started + seconds:
            env.step(env.action_space.sample())
            steps += env.num_envs
        return steps

    started = time.time()
    with ThreadPoolExecutor(len(envs)) as threads:
        steps = sum(threads.map(play_at_random, envs))
    return {"speed": steps / (time.time() - started), "first_step_at": started}


class Stopwatch:
    """Adds up the time in the parts of the worker loop."""

    def __init__(self) -> None:
        self.totals: dict[str, float] = collections.defaultdict(float)

    def attach(self) -> None:
        from breakout.a3c.shared_model import SharedModel
        from breakout.a3c.worker import Worker
        from breakout.games.batch import Games

        for owner, method, part in (
            (Games, "step", "games"),
            (SharedModel, "decide", "acting"),
            (Worker, "learn", "learning"),
            (SharedModel, "apply", "(updating)"),
        ):
            setattr(owner, method, self._timed(getattr(owner, method), part))

    def _timed(self, function: Callable[..., Any], part: str) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments, **options)
            self.totals[part] += time.perf_counter() - started
            return result

        return timed


def training(name: str, seconds: float) -> dict[str, Any]:
    if name.endswith(":plain"):
        os.environ["BREAKOUT_SPEED"] = "off"
        name = name.removesuffix(":plain")
    settings = breakout.Settings(preset="fast" if name == "ray" else name)
    stopwatch = Stopwatch()
    first_step_at: list[float] = []
    timed: list[tuple[breakout.Progress, float]] = []

    def observe(progress: breakout.Progress) -> bool:
        if progress.steps and not first_step_at:
            first_step_at.append(time.time() - progress.seconds)
        if progress.seconds >= WARM_UP_SECONDS:
            if not timed:
                stopwatch.attach()
            timed.append((progress, time.process_time()))
        return not timed or progress.seconds < timed[0][0].seconds + seconds

    with tempfile.TemporaryDirectory() as folder:
        ray = "local" if name == "ray" else None
        breakout.train(settings, run_dir=folder, callback=observe, verbose=False, ray=ray)
        shapes = [weight.shape for weight in breakout.load_agent(folder).model.trainable_weights]
    (first, cpu_before), (last, cpu_after) = timed[0], timed[-1]
    steps, elapsed = last.steps - first.steps, last.seconds - first.seconds
    result: dict[str, Any] = {"speed": steps / elapsed, "first_step_at": first_step_at[0]}
    if ray:
        per_update = settings.envs_per_thread * settings.t_max / settings.minibatches
        # Gradients in and weights out for each update, and weights once more for each rollout.
        copies = 2 + 1 / settings.minibatches
        return result | {
            "server_ms": 1000 * (cpu_after - cpu_before) / (steps / per_update),
            "megabytes": copies * 4 * sum(map(math.prod, shapes)) / 1e6,
            "steps_per_update": per_update,
        }
    shares = {part: total / elapsed / settings.threads for part, total in stopwatch.totals.items()}
    metrics = average_metrics(progress.figures for progress, _ in timed)
    shares["(holding the lock exclusively)"] = metrics["lock_exclusive"]
    shares["(waiting for the lock)"] = metrics["lock_wait"]
    return result | {"shares": shares}


if __name__ == "__main__":
    contender, duration = sys.argv[1], float(sys.argv[2])
    print(
        json.dumps(emulator(duration) if contender == "emulator" else training(contender, duration))
    )
