"""One timed run of Stable-Baselines3 for `speed.py`, with the RL Zoo's Atari settings.

It runs in an environment of its own: see docs/results.md.
"""

import json
import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecFrameStack


def main(name: str, seconds: float) -> None:
    gymnasium.register_envs(ale_py)
    env = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", 16 if name == "A2C" else 8), 4)
    if name == "A2C":
        optimizer = {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
        model = A2C("CnnPolicy", env, ent_coef=0.01, vf_coef=0.25, policy_kwargs=optimizer)
    else:
        batching = {"n_steps": 128, "n_epochs": 4, "batch_size": 256}
        model = PPO("CnnPolicy", env, 2.5e-4, clip_range=0.1, ent_coef=0.01, **batching)
    first_step_at = time.time()
    model.learn(1)  # One whole rollout and its update, as a warm-up.
    started, steps_before = time.time(), model.num_timesteps
    while time.time() < started + seconds:
        model.learn(400, reset_num_timesteps=False)
    speed = (model.num_timesteps - steps_before) / (time.time() - started)
    print(json.dumps({"speed": speed, "first_step_at": first_step_at}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
