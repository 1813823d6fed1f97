"""Trains the defaults on Gymnasium's tasks, and prints the table of docs/results.md.

python -m benchmarks.gymnasium_tasks RUN_DIR [--seeds 10,11,12,13,14] [--only Taxi-v4,...]

It goes on from whatever RUN_DIR already holds.
"""

import argparse
import statistics
from pathlib import Path
from typing import NamedTuple

import breakout
from breakout.reports.scores import format_score


class Task(NamedTuple):
    mark: float
    zoo: tuple[str, str] = ("", "")  # The RL Zoo's published A2C and PPO, tuned for the task.
    steps: int = 1_000_000
    seeds: int | None = None  # At most.
    games: int = 100


TASKS = {
    "CartPole-v1": Task(500, steps=200_000),
    "Acrobot-v1": Task(-80, ("-83.4", "-73.5")),
    "MountainCar-v0": Task(-115, ("-111.3", "-110.4")),
    "FrozenLake-v1": Task(0.7, games=5000),
    "Taxi-v4": Task(7.5),
    "CliffWalking-v1": Task(-17),
    "LunarLander-v3": Task(240, ("155.8", "242.1")),
    "Pendulum-v1": Task(-165, ("-163.0", "-172.2")),
    "MountainCarContinuous-v0": Task(90),
    "Reacher-v5": Task(-6),
    "LunarLanderContinuous-v3": Task(240, ("84.2", "270.9"), seeds=3),
    "BipedalWalker-v3": Task(280, ("299.8", "213.3"), steps=2_000_000, seeds=3),
    "Hopper-v5": Task(2000, ("733", "2,410"), seeds=3),
    "HalfCheetah-v5": Task(3000, ("3,041", "5,819"), seeds=3),
}


def trained(task: str, seed: int, folder: Path) -> Path:
    if (run := folder / f"seed-{seed}").exists():
        breakout.resume(run, verbose=False)
    else:
        steps = TASKS[task].steps
        breakout.train(game=task, run_dir=run, steps=steps, seed=seed, eval_every=0, verbose=False)
    return run


def scores(task: str, runs: list[Path]) -> list[str]:
    mark, zoo, steps, _, games = TASKS[task]
    means = [breakout.evaluate(run, episodes=games).mean for run in runs]
    greedy = breakout.evaluate(runs[0], episodes=games, greedy=True).mean
    each, median = ", ".join(map(format_score, means)), format_score(statistics.median(means))
    reached = f"{sum(mean >= mark for mean in means)} of {len(means)}"
    return [f"{steps / 1e6:g}M", f"{mark:,g}", median, reached, each, format_score(greedy), *zoo]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--seeds", default="10,11,12,13,14")  # 0, 1 and 2 chose the recipe.
    parser.add_argument("--only", default=",".join(TASKS))
    arguments = parser.parse_args()

    titles = ["task", "steps", "mark", "median", "reached by", "each seed", "first, greedy"]
    titles += ["Zoo A2C", "Zoo PPO"]
    print_row(*titles)
    print_row(*["---"] * len(titles))
    for task in arguments.only.split(","):
        seeds = list(map(int, arguments.seeds.split(",")))[: TASKS[task].seeds]
        runs = [trained(task, seed, arguments.run_dir / task) for seed in seeds]
        print_row(f"`{task}`", *scores(task, runs))


if __name__ == "__main__":
    main()
