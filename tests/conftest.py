import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

import breakout

os.environ["SDL_VIDEODRIVER"] = "dummy"

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A small finished run with three checkpoints and evaluations. Do not change it."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    breakout.train(
        run_dir=folder,
        verbose=False,
        game="toy_match",
        threads=2,
        envs_per_thread=4,
        t_max=8,
        steps=2000,
        checkpoint_seconds=0.2,
        eval_every=1000,
        eval_episodes=4,
        milestones=True,
    )
    return folder


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "옮긴 run")


@pytest.fixture(scope="session")
def shipped():
    return breakout.load_agent()
