"""Trains the defaults on Gymnasium's tasks, and prints the table of docs/results.md.

python -m benchmarks.gymnasium_tasks RUN_DIR [--steps 300k] [--seeds 0,1,2] [--only Taxi-v4,...]

Runs that RUN_DIR already holds are finished, and not made again.
"""

import argparse
from pathlib import Path

import breakout
from breakout.reports.scores import format_score

# With the RL Zoo's published scores, which were tuned for each task.
TASKS = {
    "CartPole-v1": ("", ""),
    "Acrobot-v1": ("-83.4", "-73.5"),
    "MountainCar-v0": ("-111.3", "-110.4"),
    "FrozenLake-v1": ("", ""),
    "Taxi-v4": ("", ""),
    "CliffWalking-v1": ("", ""),
    "LunarLander-v3": ("155.8", "242.1"),
    "Pendulum-v1": ("-163.0", "-172.2"),
    "LunarLanderContinuous-v3": ("84.2", "270.9"),
    "BipedalWalker-v3": ("299.8", "213.3"),
    "Hopper-v5": ("733", "2,410"),
    "HalfCheetah-v5": ("3,041", "5,819"),
}


def row(task: str, folder: Path, steps: str, seeds: str) -> str:
    if folder.exists():
        breakout.resume(folder, verbose=False)
    else:
        breakout.train(
            game=task, run_dir=folder, steps=steps, seeds=seeds, eval_every=0, verbose=False
        )
    cells = [f"`{task}`"]
    for greedy in (False, True):
        results = breakout.evaluate(folder, episodes=100, greedy=greedy)
        cells.append(", ".join(format_score(result.mean) for result in results))
    return f"| {' | '.join([*cells, *TASKS[task]])} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--steps", default="1M")
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--only", default=",".join(TASKS))
    arguments = parser.parse_args()
    print("| task | sampled actions | `--greedy` | Zoo A2C | Zoo PPO |\n|---|---|---|---|---|")
    for task in arguments.only.split(","):
        print(row(task, arguments.run_dir / task, arguments.steps, arguments.seeds), flush=True)
