"""One untuned run of Stable-Baselines3 for `gymnasium_tasks.py`, in an environment of its own."""

import statistics
import sys
import time
from typing import Any

import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.monitor import Monitor


def main(name: str, task: str, folder: str, steps: int, mark: float, minutes: float) -> None:
    """Trains until its last 100 games reach the mark, or the steps or the minutes are spent."""
    torch.set_num_threads(1)
    model = getattr(stable_baselines3, name)("MlpPolicy", gymnasium.make(task), seed=0)
    env = Monitor(gymnasium.make(task), folder)  # Made now, so that start-up is not timed.
    model.set_env(env)
    model.set_random_seed(0)
    deadline = time.monotonic() + 60 * minutes

    def keep_going(*_: Any) -> bool:
        scores = env.get_episode_rewards()[-100:]
        reached = len(scores) == 100 and statistics.fmean(scores) >= mark
        return not reached and time.monotonic() < deadline

    model.learn(steps, keep_going)


if __name__ == "__main__":
    name, task, folder, steps, mark, minutes = sys.argv[1:]
    main(name, task, folder, int(steps), float(mark), float(minutes))
