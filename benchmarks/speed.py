"""Steps per second of the emulator, each preset and Stable-Baselines3, on the same cores.

python -m benchmarks.speed [--seconds 30] [--sb3-python PATH] [--only fast,ray]

A name such as `paper:plain` times a preset with all of `breakout/speed/` switched off.
Each contender runs in a fresh process, after a warm-up. Run it on a quiet machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from typing import Any

import psutil

from benchmarks import contenders
from breakout.machine import usable_cpus
from breakout.settings.presets import PRESETS


def measure(command: list[str]) -> dict[str, Any]:
    """Run a contender, which prints its figures as its last line."""
    launched, peak = time.time(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.25)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        figures: dict[str, Any] = json.loads(process.stdout.readlines()[-1])
    return figures | {"start_up": figures["first_step_at"] - launched, "peak": peak / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", default="30", help="how long to time each contender")
    parser.add_argument("--sb3-python", help="a Python that has stable-baselines3 installed")
    parser.add_argument("--only", default=",".join(PRESETS), help="presets, and ray, by commas")
    parser.add_argument("--repeats", type=int, default=1, help="report the median of so many runs")
    arguments = parser.parse_args()

    ours = [sys.executable, "-m", contenders.__name__]
    commands = {name: [*ours, name] for name in ["emulator", *arguments.only.split(",")]}
    if arguments.sb3_python:
        theirs = [arguments.sb3_python, "-m", "benchmarks.sb3"]
        commands |= {f"SB3 {name}": [*theirs, name] for name in ("A2C", "PPO")}

    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in commands}
    for _ in range(arguments.repeats):  # In turn, so that a slow minute hits all alike.
        for name, command in commands.items():
            runs[name].append(measure([*command, arguments.seconds]))

    print(f"{usable_cpus()} CPUs\n{'':16} steps/s  of emulator  start-up  peak memory  each run")
    results = {}
    for name, each in runs.items():
        result = results[name] = each[0] | {
            key: statistics.median(run[key] for run in each)
            for key in ("speed", "start_up", "peak")
        }
        share = result["speed"] / results["emulator"]["speed"]
        print(
            f"{name:16}{result['speed']:8.0f}{share:13.2f}{result['start_up']:8.1f} s"
            f"{result['peak']:10.2f} GB ",
            *(f"{run['speed']:.0f}" for run in each),
        )
    for name, result in results.items():
        if "shares" in result:
            shares = ", ".join(f"{part} {share:.1%}" for part, share in result["shares"].items())
            print(f"{name}, share of a worker's time: {shares}")
        if "server_ms" in result:
            print(
                f"{name}, per update: {result['server_ms']:.1f} ms of the driver's CPU, "
                f"{result['megabytes']:.1f} MB; {result['steps_per_update']:.0f} steps"
            )
    for name in results:
        if name not in ("fast", "emulator") and "fast" in results:
            print(f"fast / {name}: {results['fast']['speed'] / results[name]['speed']:.2f}")


if __name__ == "__main__":
    main()
